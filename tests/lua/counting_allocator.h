// A host's allocator that counts a state's bytes, and refuses those past a limit.
#pragma once

#include <cstdint>
#include <cstdlib>

extern "C" {
#include <lua.h>
}

struct CountingAllocator {
  int64_t used = 0;
  int64_t limit = 0;
  /// Null to call the C library, as Lua's own allocator does.
  lua_Alloc inner = nullptr;
  void* innerData = nullptr;

  static void* allocate(void* data, void* block, size_t oldSize, size_t size) {
    auto& self = *static_cast<CountingAllocator*>(data);
    const auto growth = static_cast<int64_t>(size - (block != nullptr ? oldSize : 0));
    if (growth > 0 && self.used + growth > self.limit) {
      return nullptr;
    }
    self.used += growth;
    if (self.inner != nullptr) {
      return self.inner(self.innerData, block, oldSize, size);
    }
    if (size == 0) {
      std::free(block);
      return nullptr;
    }
    return std::realloc(block, size);
  }
};

inline int64_t bytesOf(lua_State* L) {
  return (int64_t{lua_gc(L, LUA_GCCOUNT)} * 1024) + lua_gc(L, LUA_GCCOUNTB);
}

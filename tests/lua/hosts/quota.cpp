// A host that sets a quota on a state that has data, and then replaces the data.
#include <cstdint>
#include <string_view>

#include "tests/lua/hosts/support.h"

namespace {

struct Quota {
  /// Null to call the C library, as Lua's own allocator does.
  lua_Alloc inner = nullptr;
  void* innerData = nullptr;
  int64_t used = 0;
  int64_t limit = 0;
};

void* allocate(void* data, void* block, size_t oldSize, size_t size) {
  Quota& quota = *static_cast<Quota*>(data);
  const auto growth = static_cast<int64_t>(size - (block != nullptr ? oldSize : 0));
  if (growth > 0 && quota.used + growth > quota.limit) {
    return nullptr;
  }
  quota.used += growth;
  if (quota.inner != nullptr) {
    return quota.inner(quota.innerData, block, oldSize, size);
  }
  if (size == 0) {
    std::free(block);
    return nullptr;
  }
  return std::realloc(block, size);
}

int64_t bytesOf(lua_State* L) {
  return (int64_t{lua_gc(L, LUA_GCCOUNT)} * 1024) + lua_gc(L, LUA_GCCOUNTB);
}

}  // namespace

int main(int, char** argv) {
  lua_State* L = newState();
  run(L, R"(
    function build() local t = {} for i = 1, 300000 do t[i] = {i, i} end return t end
    data = build()
    short = {1, 2}
    collectgarbage())");
  void* usualData = nullptr;
  const lua_Alloc usual = lua_getallocf(L, &usualData);
  Quota quota{.used = bytesOf(L), .limit = bytesOf(L) * 3 / 2};
  if (std::string_view(argv[1]) == "wraps") {
    quota.inner = usual;
    quota.innerData = usualData;
  }
  lua_setallocf(L, allocate, &quota);
  run(L, R"(
    print(pcall(build))
    for i = 3, 100 do short[i] = i end
    data = nil
    collectgarbage()
    data = build()
    print(#data, #short, short[2]))");
  std::printf("unknown bytes: %d\n", static_cast<int>(bytesOf(L) - quota.used));
  lua_setallocf(L, usual, usualData);
  run(L, "data = nil collectgarbage() print(#build())");
  lua_close(L);
}

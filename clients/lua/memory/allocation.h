// Allocation while native code holds references that the collector cannot see.
//
// It never collects and never raises an error. When it fails, native code exits, and the
// interpreter repeats the instruction with its emergency collection.
#pragma once

#include <cstddef>
#include <type_traits>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// Null on failure. `kind` is what the allocator is told of a new object's type.
template <typename T>
T* tryAllocate(global_State* g, size_t bytes, int kind = 0) {
  void* memory = tierup_allocate(g, g->pool, nullptr, kind, bytes);
  g->GCdebt += memory != nullptr ? static_cast<l_mem>(bytes) : 0;
  return static_cast<T*>(memory);
}

template <typename T>
void release(global_State* g, T* block, size_t bytes) {
  tierup_free(g, g->pool, block, bytes);
  g->GCdebt -= static_cast<l_mem>(bytes);
}

/// What luaC_newobj does after it allocates.
template <typename T>
void adoptObject(global_State* g, T* object, lu_byte tag) {
  object->marked = luaC_white(g);
  object->tt = tag;
  object->next = g->allgc;
  g->allgc = reinterpret_cast<GCObject*>(object);
}

/// Runs Lua's own allocating code, which must raise nothing but memory errors. False if it did.
template <typename Work>
bool tryWithoutCollecting(lua_State* L, Work work) {
  static_assert(std::is_trivially_destructible_v<Work>);
  global_State* g = G(L);
  const lu_byte wasStopped = g->gcstopem;
  g->gcstopem = 1;
  const int status =
      luaD_rawrunprotected(L, [](lua_State*, void* data) { (*static_cast<Work*>(data))(); }, &work);
  g->gcstopem = wasStopped;
  return status == LUA_OK;
}

}  // namespace tierup::lua

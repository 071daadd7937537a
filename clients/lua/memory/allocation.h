// Allocation while native code holds references that the collector cannot see.
//
// It never collects and never raises an error. When it fails, native code exits, and the
// interpreter repeats the instruction with its emergency collection.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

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

inline tierup_cursor* youngCursorFor(tierup_pool* pool, size_t bytes) {
  return &pool->young_cursors[(bytes - 1) / TIERUP_GRAIN];
}

inline void countYoung(global_State* g, size_t bytes) {
  g->pool->young_bytes += bytes;
  g->GCdebt += static_cast<l_mem>(bytes);
}

/// Null if the nursery has no such block.
inline void* tryAllocateYoung(global_State* g, size_t bytes) {
  if (bytes > TIERUP_LARGEST_YOUNG ||
      (youngCursorFor(g->pool, bytes)->free == 0 &&
       tierup_nursery_refill(g->pool, (bytes - 1) / TIERUP_GRAIN) == 0)) [[unlikely]] {
    return nullptr;
  }
  countYoung(g, bytes);
  return tierup_cursor_take(youngCursorFor(g->pool, bytes));
}

/// Makes a young block an ordinary one.
inline void leaveNursery(tierup_pool* pool, const void* block, size_t bytes) {
  const size_t offset = static_cast<const char*>(block) - pool->start;
  *tierup_young_word(pool, offset) &= ~tierup_bit_of(offset);
  pool->young_bytes -= bytes;
}

/// As luaC_newobj, for a table, a closure or an upvalue. Null on failure.
template <typename T>
[[gnu::always_inline]] inline T* tryNewObject(global_State* g, size_t bytes, lu_byte tag) {
  auto* object = static_cast<T*>(tryAllocateYoung(g, bytes));
  if (object != nullptr) {
    object->next = reinterpret_cast<GCObject*>(TIERUP_YOUNG);
  } else if (object = tryAllocate<T>(g, bytes, novariant(tag)); object != nullptr) {
    object->next = std::exchange(g->allgc, reinterpret_cast<GCObject*>(object));
  } else {
    return nullptr;
  }
  object->marked = luaC_white(g);
  object->tt = tag;
  return object;
}

/// An array or nodes, which the table must get before anything else is allocated for it. Null on
/// failure.
template <typename T>
[[gnu::always_inline]] inline T* tryAllocatePart(global_State* g, Table* table, size_t count) {
  void* young = tierup_is_young(table) ? tryAllocateYoung(g, count * sizeof(T)) : nullptr;
  if (young != nullptr) {
    return static_cast<T*>(young);
  }
  tierup_keep(g, table);
  return tryAllocate<T>(g, count * sizeof(T));
}

template <typename T>
[[gnu::always_inline]] inline void releasePart(global_State* g, const Table* table, T* part,
                                               size_t count) {
  const size_t bytes = count * sizeof(T);
  if (count == 0) {
    return;
  }
  if (tierup_is_young(table)) {
    tierup_cursor* cursor = youngCursorFor(g->pool, bytes);
    // Most are outgrown at once, and can serve the next table.
    if (const size_t offset =
            reinterpret_cast<uintptr_t>(part) - reinterpret_cast<uintptr_t>(cursor->start);
        offset < TIERUP_WORD_BYTES) {
      cursor->free |= tierup_bit_of(offset);
      return countYoung(g, -bytes);
    }
    leaveNursery(g->pool, part, bytes);
  }
  release(g, part, bytes);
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

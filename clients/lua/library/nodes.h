// The hash part of a table: where a key belongs, which nodes are free, and the shape.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// Whether a key with this tag is hashed by its address.
constexpr bool isObjectKey(int64_t tag) {
  return (tag & BIT_ISCOLLECTABLE) != 0 && novariant(tag) != LUA_TSTRING;
}

/// Lua's `mainposition`, for a short string, an integer or an object.
inline Node* mainNodeOf(const Table* table, Value key, int64_t tag) {
  const uint32_t mask = sizenode(table) - 1U;
  if (tag == ctb(LUA_VSHRSTR)) {
    return gnode(table, gco2ts(key.gc)->hash & mask);
  }
  const auto bits = static_cast<uint64_t>(key.i);
  return gnode(table, tag != LUA_VNUMINT || bits <= UINT32_MAX
                          ? static_cast<uint32_t>(bits) % (mask | 1U)
                          : bits % (mask | 1U));
}

inline bool hasShape(const Table* table) {
  return table->lsizenode <= TIERUP_MOST_SHAPED_LOG_NODES;
}

/// Any free node is before this index.
inline uint64_t endOfFreeNodes(const Table* table) {
  const uint64_t stored = hasShape(table) ? table->shape % (1U << TIERUP_SHAPE_INDEX_BITS)
                                          : table->shape >> TIERUP_SHAPE_INDEX_BITS;
  return stored != 0 ? stored - 1 : 0;
}

inline Node* takeFreeNode(Table* table) {
  const uint64_t end = endOfFreeNodes(table);
  uint64_t index = end;
  Node* found = nullptr;
  while (found == nullptr && index > 0) {
    found = keyisnil(gnode(table, --index)) ? gnode(table, index) : nullptr;
  }
  table->shape -= (end - index) << tierup_index_shift(table->lsizenode);
  return found;
}

inline uint64_t offsetOf(const Table* table, const void* node) {
  return static_cast<const char*>(node) - reinterpret_cast<const char*>(table->node);
}

inline void toggleKey(Table* table, const Node* node) {
  if (keyisshrstr(node) && hasShape(table)) {
    table->shape ^= XXH64_avalanche(keyival(node) + (offsetOf(table, node) * XXH_PRIME64_1))
                    << TIERUP_SHAPE_INDEX_BITS;
  }
}

}  // namespace tierup::lua

// Adding keys to tables. Each key gets the node, and each part the size, that Lua would give it:
// the order of `next` and the result of `#` depend on those.
#pragma once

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

/// Whether the hash part has no room, and Lua would leave it as it is when the array grows.
bool hasSettledNodes(const Table* table);
/// Gives the array part more room, and leaves the hash part as it is. False if memory is short.
bool tryGrowArray(global_State* g, Table* table, uint32_t size);
/// `table[key] = value`, but for the barrier, if the table has a full array part and
/// settled nodes, and the key is its next.
bool tryAppend(global_State* g, Table* table, lua_Integer key, const TValue* value);

}  // namespace tierup::lua

// Adding keys to tables. Each key gets the node, and each part the size, that Lua would give it:
// the order of `next` and the result of `#` depend on those.
#pragma once

#include <cstdint>

#include "clients/lua/library/nodes.h"

namespace tierup::lua {

/// Whether the hash part has no room, and Lua would leave it as it is when the array grows.
bool hasSettledNodes(const Table* table);
/// Gives the array part more room, and leaves the hash part as it is. False if memory is short.
bool tryGrowArray(global_State* g, Table* table, uint32_t size);
/// `table[key] = value`, but for the barrier, if the table has a full array part and
/// settled nodes, and the key is its next.
bool tryAppend(global_State* g, Table* table, lua_Integer key, const TValue* value);

}  // namespace tierup::lua

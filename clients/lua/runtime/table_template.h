// The table that a constructor builds, with its constant keys in place and no values yet.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "clients/lua/runtime/field_cache.h"

namespace tierup::lua {

/// Lua's own node for an empty hash part is private, and known only by the shape.
inline const Node kNoNodes{.u = {.tt_ = LUA_VEMPTY}};

/// To Lua, a copy is a table whose keys were set and then set to nil.
struct TableTemplate {
  /// For the OP_NEWTABLE at `pc`. The prototype keeps the constructor's own keys alive, and the
  /// JIT those that its tables usually get later.
  TableTemplate(lua_State* L, const Proto* proto, int pc, const std::vector<TString*>& usualKeys);

  [[nodiscard]] std::span<TString* const> laterKeys() const {
    return std::span(keys).last(laterCount);
  }

  /// For native code, which cannot look into `nodes`.
  const Node* firstNode = &kNoNodes;
  uint32_t elements = 0;
  /// The nodes that only the later keys need.
  uint32_t spareNodes = 0;
  uint8_t logNodes = 0;
  uint64_t shape = 0;
  std::vector<Node> nodes;
  std::vector<TString*> keys;
  /// For the first keys.
  std::array<FieldCache, 16> caches;
  /// How many of the keys, at the end, are later ones.
  size_t laterCount = 0;
  /// For its address. It dies early if the spare nodes turn out to be wasted.
  uint32_t symbol = 0;
};

/// The nodes that a presized table would have in Lua, if it has lost no field.
size_t nodesInLua(const Table* table);

/// Storing such a key may add a metamethod, which Lua must hear of.
inline bool isEventName(const TString* key) {
  return getstr(key)[0] == '_' && getstr(key)[1] == '_';
}

}  // namespace tierup::lua

// The prototypes of a state, a closure of each, and its classes: what warm start looks for.
//
// Nothing here keeps an object alive. Each is marked as known, and leaves when it is freed.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "clients/lua/vm/lua_core.h"

/// Tables that may be metatables, the oldest first.
struct tierup_classes {
  struct Entry {
    Table* table;
    /// Where in the code it first became a metatable; 0 if that is not known.
    uint32_t origin;
    /// For whoever searches them.
    uint32_t mark = 0;
  };
  std::vector<Entry> entries;
  /// By a hash of the origin, how many have been freed. Where a metatable is made for each object,
  /// listing them would only cost time.
  std::array<uint8_t, 61> deaths{};

  uint8_t& deathsFrom(uint32_t origin) { return deaths[origin % deaths.size()]; }
};

namespace tierup::lua {

/// The __index table of a metatable that holds nothing else, and so is probably made anew for each
/// object; otherwise the metatable.
Table* classOf(lua_State* L, Table* metatable);
/// Puts a prototype at the head of a list, out of any that it is in.
void moveToList(Proto* proto, Proto*& head);
/// For a prototype that was just loaded, and those within it.
void enrolProto(global_State* g, Proto* proto);
/// For a table that is not known yet. It may be left out.
void enrolClass(global_State* g, Table* table, uint32_t origin);
/// For a known object that is being freed.
void leaveRoster(global_State* g, GCObject* object);

}  // namespace tierup::lua

// The prototypes of a state, a closure of each, and its classes: what warm start looks for.
//
// Nothing here keeps an object alive. Each is marked as known, and leaves when it is freed.
#pragma once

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
};

namespace tierup::lua {

/// The __index table of a metatable that holds nothing else, and so is probably made anew for each
/// object; otherwise the metatable.
Table* classOf(lua_State* L, Table* metatable);
/// Puts a prototype at the head of a list, out of any that it is in.
void moveToList(Proto* proto, Proto*& head);
/// For a table that is not known yet. One more than there is room for is left out.
void enrolClass(global_State* g, Table* table, uint32_t origin);
/// For a known object that is being freed.
void leaveRoster(global_State* g, GCObject* object);

}  // namespace tierup::lua

// The table operations that native code calls. None collects, raises an error or runs Lua code.
// A value is passed as its payload and its tag.
#pragma once

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// The twins of two routines.
const TValue* findField(Table* table, TString* key);
TValue* arrayOf(Table* table);
/// What a lookup gives for an absent key. It is as long as a node.
inline const TValue* absentSlot() {
  static constexpr Node kAbsent{.u = {.tt_ = LUA_VABSTKEY}};
  return &kAbsent.i_val;
}

/// luaH_get.
const TValue* findEntry(Table* table, int64_t key, int64_t keyTag);
/// The slot that a key has in the __index tables of a metatable, vacant if none has it. Null if it
/// takes a function to tell.
const TValue* findInherited(lua_State* L, Table* metatable, int64_t key, int64_t keyTag);

/// Whether a metatable handles an event up to TM_EQ.
bool hasHandler(lua_State* L, Table* metatable, int64_t event);

/// `table[key] = value`. False, with nothing changed, if that takes a metamethod, raises an error
/// or would invalidate code.
bool storeRaw(lua_State* L, Table* table, int64_t key, int64_t keyTag, int64_t value,
              int64_t valueTag);
/// The same for a short string that has no node.
bool addField(lua_State* L, Table* table, TString* key, int64_t value, int64_t valueTag);
/// The same, quicker for an append.
bool storeInteger(lua_State* L, Table* table, int64_t key, int64_t value, int64_t valueTag);
/// Makes room for OP_SETLIST's elements up to `size`. False if memory is short.
bool growArray(lua_State* L, Table* table, int64_t size);

/// `next`, into the JIT's nextKey and nextValue. False for a key that is not in the table.
bool nextEntry(tierup_jit* jit, Table* table, int64_t key, int64_t keyTag);

}  // namespace tierup::lua

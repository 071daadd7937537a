// Making closures.
#pragma once

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

// These two do not collect, and give null if memory is short.

/// luaF_findupval: the slot may have one already.
UpVal* openUpvalue(lua_State* L, StkId slot);
/// With no upvalues yet.
LClosure* newClosure(lua_State* L, Proto* proto);

/// OP_CLOSURE, collecting and raising errors as the interpreter does.
void pushClosure(lua_State* L, Proto* proto, const LClosure* enclosing, StkId base, StkId slot);

}  // namespace tierup::lua

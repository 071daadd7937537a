// Making closures.
#pragma once

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// OP_CLOSURE's object, made without collecting; null if memory is short.
LClosure* newClosure(lua_State* L, Proto* proto, const LClosure* enclosing, StkId base);
/// The same into a slot, collecting and raising errors as the interpreter does.
void pushClosure(lua_State* L, Proto* proto, const LClosure* enclosing, StkId base, StkId slot);

}  // namespace tierup::lua

// Records an instruction that is about to run. Lua's `trap`, which already makes the interpreter
// stop before each instruction for its hooks, brings it here, so a frame that is not being
// recorded pays nothing.
#pragma once

#include "clients/lua/profile/function.h"

namespace tierup::lua {

/// False once the frame is to be recorded no more.
bool recordInstruction(lua_State* L, CallInfo* ci, Function& function, int pc);

}  // namespace tierup::lua

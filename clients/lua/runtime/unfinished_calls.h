// After an exit, finishes the inlined calls that Lua makes from C: those of metamethods, iterators
// and `pcall`.
#pragma once

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// Adds the frame of the `pcall` or `xpcall` that the innermost frame is calling.
void pushProtectingFrame(lua_State* L, bool hasHandler);

/// Runs them to their ends, from the innermost to the first above `root`. With `isOutOfMemory` the
/// innermost frame raises that error.
void finishCallsFromC(lua_State* L, CallInfo* root, bool isOutOfMemory);

/// luaV_finishOp, where Lua would have gone on in the same step.
void finishInstruction(lua_State* L);

}  // namespace tierup::lua

// Calls from native code whose callee is not known to be a Lua function with room to run.
#pragma once

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// Interprets until a frame has returned, whose code has stopped with another status.
void finishCall(lua_State* L, CallInfo* ci, int64_t status);
/// Runs a Lua frame that was just pushed.
void runFrame(lua_State* L, CallInfo* ci);
/// OP_CALL.
void callValue(lua_State* L, StkId function, int64_t arguments, int64_t wanted);
/// OP_TFORCALL, for the loop whose state starts at `state`.
void callIterator(lua_State* L, StkId state, int64_t wanted);
/// The OP_TAILCALL in progress, at a Place's stage. Gives the code that goes on in its frame.
tierup_code tailCall(lua_State* L, int64_t stage);
/// The same, and runs the callee until it returns.
void finishTailCall(lua_State* L, int64_t stage);

}  // namespace tierup::lua

// Hands native frames over to the interpreter, or to other native code.
#pragma once

#include <cstdint>

#include "clients/lua/vm/bytecode.h"
#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// Whether native code may use more of the C stack.
inline bool hasNativeStack(const lua_State* L) {
  const char here = 0;
  return reinterpret_cast<uintptr_t>(&here) >= L->stack_limit;
}

/// Adds a CallInfo after the last one, without collecting. Raises a memory error on failure.
CallInfo* extendFrames(lua_State* L, CallInfo* last);

/// Sets a frame's position and the stack's top, for the interpreter to go on at a place.
void resumeAt(lua_State* L, CallInfo* ci, const Proto* proto, Place place);

/// The code to go on with at an offset of the current frame: a region, or a return to the
/// interpreter.
tierup_code linkAt(lua_State* L, int64_t offset);
/// A warm vararg function's entry: does its OP_VARARGPREP, if there is code to go on with.
int64_t enterVararg(void* thread, void* frame, void* slots);
/// Code that only gives its status.
int64_t alreadyReturned(void* L, void* ci, void* slots);

}  // namespace tierup::lua

// The generic translation of any instruction: runs it on the stack, as the interpreter would.
#pragma once

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// Runs the current frame's instruction in progress, from a Place's stage. True if control goes to
/// the `jump` of its Successors. Calls, and instructions that only move values, are not for this.
bool executeInstruction(lua_State* L, int64_t stage);

/// Makes L->top right for an instruction in progress that takes open results.
void setOpenTop(lua_State* L, int64_t stage);

}  // namespace tierup::lua

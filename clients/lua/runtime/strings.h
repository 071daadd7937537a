// The strings that native code makes. None of these collects, raises an error or runs Lua code,
// and each gives null if memory is short.
#pragma once

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

TString* substring(lua_State* L, TString* string, int64_t first, int64_t last);
/// Also puts it in the JIT's `characters`.
TString* character(lua_State* L, int64_t code);
/// Joins the first of the state's `operands`. Null too unless each is a string or a number.
TString* concatenate(lua_State* L, int64_t count);

}  // namespace tierup::lua

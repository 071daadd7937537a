// The searches of the string library, for native code: with no frame and no stack. None collects,
// raises an error or runs Lua code, and each may leave its work to the real function.
#pragma once

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

enum class Search : uint8_t { Match, Find, FindPlainly };

/// Puts the results in the JIT's `operands`, with nil after them up to `wanted`, and gives their
/// number. 0 if the pattern is not compiled yet, or memory is short.
int64_t search(lua_State* L, TString* subject, TString* pattern, int64_t start, int64_t kind,
               int64_t wanted);
/// Whether `string.gsub` would surely find nothing.
bool lacksMatch(lua_State* L, TString* subject, TString* pattern);

}  // namespace tierup::lua

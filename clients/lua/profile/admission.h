// Which functions get warm when the JIT's memory is short.
//
// The fuller the ledger, the longer a function must run first. The hottest may take the place of
// others, which are then interpreted until they are that hot themselves.
#pragma once

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

class Function;

/// For a prototype whose warm-up has run out. If it may not be warm yet, it gets a longer one.
bool admit(lua_State* L, Proto* proto);
/// For one that is being made cold.
void startAdmissionOver(Proto* proto);
/// Whether a site with no code may be profiled, and ask for some.
bool mayGrow(lua_State* L);
/// Whether one more of a function's instructions may be recorded, and so translated.
bool admitInstruction(const Function& function);

}  // namespace tierup::lua

// Which functions get warm when the JIT's memory is short.
//
// The fuller the ledger, the longer a function must run first. The hottest may take the place of
// others, which are then interpreted until they are that hot themselves.
#pragma once

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

class Function;

/// For a prototype whose warm-up has run out: how much longer it must run first, or 0.
int32_t waitToWarm(lua_State* L, Proto* proto);
/// The same for a site that has no code, before it is profiled or asks for some.
int32_t waitForCode(lua_State* L, Proto* proto);
/// Whether a prototype may be made warm for its callers' sake.
bool hasRoomForCallee(const Proto* proto);
/// For a prototype that is being made cold.
void startAdmissionOver(Proto* proto);
/// Whether one more of a function's instructions may be recorded, and so translated.
bool admitInstruction(const Function& function);

}  // namespace tierup::lua

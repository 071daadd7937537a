// Calls from native code whose callee is not known to be a Lua function with room to run.
#pragma once

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// Pops a frame whose code gave TIERUP_RESULTS, and makes that TIERUP_RETURNED. Any other status
/// stays as it is.
inline int64_t popIfReturned(lua_State* L, CallInfo* ci, int64_t status) {
  if (status < TIERUP_RESULTS) {
    return status;
  }
  const int64_t count = status - TIERUP_RESULTS;
  for (int64_t n = count; n < ci->nresults; ++n) {
    setnilvalue(s2v(ci->func.p + n));
  }
  L->top.p = ci->func.p + (ci->nresults >= 0 ? ci->nresults : count);
  L->ci = ci->previous;
  return TIERUP_RETURNED;
}
/// Sees a frame to its end, whatever status its code has stopped with.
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

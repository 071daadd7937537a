#include "clients/lua/entry/callbacks.h"

#include <span>

#include "clients/lua/entry/recipes.h"
#include "clients/lua/profile/jit.h"
#include "clients/lua/runtime/calls.h"
#include "clients/lua/runtime/frames.h"
#include "clients/lua/runtime/layout.h"
#include "clients/lua/translate/translator.h"

namespace tierup::lua {
namespace {

/// Runs the metamethods and iterators above a frame to their ends, as the C calls that they are in
/// Lua. An error or a yield resets the count.
void finishHandlers(lua_State* L, const CallInfo* root) {
  for (const CallInfo* ci = L->ci; ci != root; ci = ci->previous) {
    L->nCcalls += (ci->callstatus & TIERUP_HANDLER) != 0 ? 1 : 0;
  }
  for (CallInfo* ci = L->ci; ci != root;) {
    CallInfo* caller = ci->previous;
    if ((ci->callstatus & TIERUP_HANDLER) != 0) {
      finishCall(L, ci);
      --L->nCcalls;
      luaV_finishOp(L);
    }
    ci = caller;
  }
}

int64_t resumeAfterExit(lua_State* L, CallInfo* ci, const tierup_exit& exit) {
  const CallInfo* root = ci;
  StkId slots = ci->func.p;
  for (const tierup_frame& frame : std::span(exit.frames, exit.frame_count)) {
    const Proto* proto = static_cast<Function*>(frame.function)->proto;
    if (&frame != exit.frames) {
      ci = L->ci = ci->next != nullptr ? ci->next : extendFrames(L, ci);
      ci->func.p = slots + frame.base;
      ci->top.p = ci->func.p + localOf(proto->maxstacksize);
      ci->nresults = static_cast<int16_t>(frame.word);
      ci->callstatus = static_cast<uint16_t>(frame.word >> kStatusShift);
      ci->u.l.nextraargs = static_cast<int>(frame.word >> kExtraArgumentsShift) - 1;
    }
    const Place place = Place::fromOffset(frame.offset);
    if (&frame == &exit.frames[exit.frame_count - 1]) {
      resumeAt(L, ci, proto, place);
      ci->callstatus |= TIERUP_EXITED;
    } else {
      ci->u.l.savedpc = proto->code + place.pc + 1;
    }
    ci->callstatus |= exit.record ? TIERUP_RECORDING : 0;
  }
  if (exit.out_of_memory) {
    luaM_error(L);
  }
  finishHandlers(L, root);
  return TIERUP_RESUME;
}

}  // namespace

const tierup_callbacks kCallbacks{
    .translate =
        [](void* function) {
          static_cast<Function*>(function)->wasTranslated = true;
          return translate(*static_cast<Function*>(function));
        },
    .slots = [](void*, void* ci) -> void* { return static_cast<CallInfo*>(ci)->func.p; },
    .resume =
        [](void* L, void* ci, const tierup_exit* exit) {
          Jit::of(G(static_cast<lua_State*>(L)))->thread = static_cast<lua_State*>(L);
          return resumeAfterExit(static_cast<lua_State*>(L), static_cast<CallInfo*>(ci), *exit);
        },
    .distrust = sdk::distrust<Function, Place>,
    .interrupt =
        [](void* jit) { static_cast<Jit*>(jit)->interruptNativeFrames(Trap::CodeDropped); },
    .list_running = [](void* jit) { static_cast<Jit*>(jit)->listRunningFunctions(); },
    .warm_start = &kWarmStart,
};

}  // namespace tierup::lua

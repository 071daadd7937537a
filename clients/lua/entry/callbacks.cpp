#include "clients/lua/entry/callbacks.h"

#include <span>

#include "clients/lua/entry/recipes.h"
#include "clients/lua/profile/builtins.h"
#include "clients/lua/profile/jit.h"
#include "clients/lua/runtime/calls.h"
#include "clients/lua/runtime/frames.h"
#include "clients/lua/runtime/layout.h"
#include "clients/lua/runtime/unfinished_calls.h"
#include "clients/lua/translate/translator.h"

namespace tierup::lua {
namespace {

int64_t resumeAfterExit(lua_State* L, CallInfo* ci, const tierup_exit& exit) {
  CallInfo* root = ci;
  Jit::ProtectedCall protectedCall;
  StkId slots = ci->func.p;
  for (const tierup_frame& frame : std::span(exit.frames, exit.frame_count)) {
    const Proto* proto = static_cast<Function*>(frame.function)->proto;
    if (((frame.word >> kStatusShift) & TIERUP_PROTECTED) != 0) {
      const Proto* caller = ci_func(ci)->p;
      protectedCall = {caller, static_cast<int>(ci->u.l.savedpc - 1 - caller->code)};
      const TValue* called = s2v(ci->func.p + localOf(GETARG_A(ci->u.l.savedpc[-1])));
      pushProtectingFrame(L, builtinOf(called) == Builtin::Xpcall);
      ci = L->ci;
    }
    if (&frame != exit.frames) {
      ci = L->ci = ci->next != nullptr ? ci->next : extendFrames(L, ci);
      ci->func.p = slots + frame.base;
      ci->top.p = ci->func.p + localOf(proto->maxstacksize);
      ci->nresults = static_cast<int16_t>(frame.word);
      ci->callstatus = static_cast<uint16_t>(frame.word >> kStatusShift) & ~TIERUP_PROTECTED;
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
  finishCallsFromC(L, root, exit.out_of_memory);
  Jit::of(G(L))->lastExitUnder = protectedCall;
  return TIERUP_RESUME;
}

bool distrust(void* function, uint32_t offset) {
  return static_cast<Function*>(function)->jit.stopInliningLastProtectedCall() ||
         sdk::distrust<Function, Place>(function, offset);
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
    .distrust = distrust,
    .interrupt =
        [](void* jit) { static_cast<Jit*>(jit)->interruptNativeFrames(Trap::CodeDropped); },
    .list_running = [](void* jit) { static_cast<Jit*>(jit)->listRunningFunctions(); },
    .warm_start = &kWarmStart,
};

}  // namespace tierup::lua

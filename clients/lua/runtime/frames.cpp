#include "clients/lua/runtime/frames.h"

#include <algorithm>
#include <span>

#include "clients/lua/bytecode.h"
#include "clients/lua/function.h"
#include "clients/lua/runtime/allocation.h"
#include "clients/lua/runtime/calls.h"

namespace tierup::lua {
namespace {

int64_t resumeInterpreter(void*, void*, void*) { return TIERUP_RESUME; }

void resumeAt(lua_State* L, CallInfo* ci, const Proto* proto, Place place) {
  const Instruction* pc = proto->code + place.pc;
  ci->u.l.savedpc = pc;
  if (place.stage == Place::kHandled) {
    ++ci->u.l.savedpc;
    luaV_finishOp(L);
  } else if (place.isCounted()) {
    L->top.p = ci->func.p + localOf(firstOpenResult(pc)) + place.count();
  } else if (!takesOpenResults(*pc)) {
    L->top.p = ci->top.p;
  }
}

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

}  // namespace

CallInfo* extendFrames(lua_State* L, CallInfo* last) {
  auto* ci = tryAllocate<CallInfo>(G(L), sizeof(CallInfo));
  if (ci == nullptr) {
    L->top.p = last->top.p;
    luaM_error(L);
  }
  last->next = ci;
  ci->previous = last;
  ci->next = nullptr;
  ci->u.l.trap = 0;
  ++L->nci;
  return ci;
}

int64_t alreadyReturned(void*, void*, void*) { return TIERUP_RETURNED; }

tierup_code linkAt(lua_State* L, int64_t offset) {
  CallInfo* ci = L->ci;
  const Proto* proto = ci_func(ci)->p;
  const Place place = Place::fromOffset(offset);
  resumeAt(L, ci, proto, place);
  // A site's code starts at one stage. From a later one it would come back here, for ever.
  if (place.offset() != Function::of(proto)->entryAt(place.pc).offset()) {
    ci->callstatus |= TIERUP_EXITED;
    return resumeInterpreter;
  }
  const tierup_code code = proto->sites[place.pc].code;
  return code != nullptr && L->hookmask == 0 ? code : resumeInterpreter;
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
      ci->callstatus = frame.word >> 16;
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

}  // namespace tierup::lua

int64_t tierup_interpret(void* thread, void* frame, void*) {
  auto* L = static_cast<lua_State*>(thread);
  auto* ci = static_cast<CallInfo*>(frame);
  const Proto* proto = ci_func(ci)->p;
  ci->u.l.savedpc = proto->code;
  if (proto->is_vararg == 0) {
    return TIERUP_RESUME;
  }
  // The caller padded the arguments, and left the top after the real ones.
  L->top.p = std::max(L->top.p, ci->func.p + tierup::lua::localOf(proto->numparams));
  if (proto->sites == nullptr || proto->sites[1].code == nullptr || L->hookmask != 0) {
    return TIERUP_RESUME;
  }
  ++ci->u.l.savedpc;
  luaT_adjustvarargs(L, proto->numparams, ci, proto);
  // That may have collected, and so run anything.
  const tierup_code code = proto->sites[1].code;
  if (code == nullptr || L->hookmask != 0) {
    return TIERUP_RESUME;
  }
  ci->u.l.trap = 0;
  return code(L, ci, ci->func.p);
}

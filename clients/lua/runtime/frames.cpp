#include "clients/lua/runtime/frames.h"

#include <algorithm>

#include "clients/lua/runtime/allocation.h"
#include "clients/lua/vm/bytecode.h"

namespace tierup::lua {
namespace {

int64_t resumeInterpreter(void*, void*, void*) { return TIERUP_RESUME; }

}  // namespace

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
  if (place.offset() != regionStart(proto, place.pc).offset()) {
    ci->callstatus |= TIERUP_EXITED;
    return resumeInterpreter;
  }
  const tierup_code code = proto->sites[place.pc].code;
  return code != nullptr && L->hookmask == 0 ? code : resumeInterpreter;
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

#include "clients/lua/runtime/frames.h"

#include <algorithm>

#include "clients/lua/memory/allocation.h"
#include "clients/lua/runtime/unfinished_calls.h"
#include "clients/lua/vm/bytecode.h"

namespace tierup::lua {
namespace {

int64_t resumeInterpreter(void*, void*, void*) { return TIERUP_RESUME; }

}  // namespace

void resumeAt(lua_State* L, CallInfo* ci, const Proto* proto, Place place) {
  const Instruction* pc = proto->code + place.pc;
  ci->u.l.savedpc = pc;
  L->hookcount += place.isCharged ? 1 : 0;
  // A signal handler may have set the hook while native code held the count.
  if ((L->hookmask & LUA_MASKCOUNT) != 0 && L->hookcount - 1 > L->basehookcount) {
    resethookcount(L);
  }
  if (place.stage == Place::kHandled) {
    ++ci->u.l.savedpc;
    finishInstruction(L);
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
  return code != nullptr && L->blocking_hooks == 0 ? code : resumeInterpreter;
}

int64_t enterVararg(void* thread, void* frame, void* slots) {
  auto* L = static_cast<lua_State*>(thread);
  auto* ci = static_cast<CallInfo*>(frame);
  auto* function = static_cast<StkId>(slots);
  const Proto* proto = clLvalue(s2v(function))->p;
  const tierup_code code = proto->sites[1].code;
  // The caller padded the arguments, and left the top after the real ones.
  StkId extraArguments = function + localOf(proto->numparams);
  StkId moved = std::max(L->top.p, extraArguments);
  if (code == nullptr || L->stack_last.p - moved <= proto->maxstacksize + 1) {
    return tierup_interpret(thread, frame, slots);
  }
  ci->u.l.nextraargs = static_cast<int>(moved - extraArguments);
  ci->func.p = moved;
  ci->top.p = moved + localOf(proto->maxstacksize);
  setobjs2s(L, moved, function);
  for (int n = 1; n <= proto->numparams; ++n) {
    setobjs2s(L, moved + n, function + n);
    setnilvalue(s2v(function + n));
  }
  return code(L, ci, moved);
}

}  // namespace tierup::lua

int64_t tierup_interpret(void* thread, void* frame, void*) {
  auto* L = static_cast<lua_State*>(thread);
  auto* ci = static_cast<CallInfo*>(frame);
  const Proto* proto = ci_func(ci)->p;
  ci->u.l.savedpc = proto->code;
  // OP_VARARGPREP counts the padding too.
  if (proto->is_vararg != 0) {
    L->top.p = std::max(L->top.p, ci->func.p + tierup::lua::localOf(proto->numparams));
  }
  return TIERUP_RESUME;
}

// The hooks through which the interpreter makes functions warm, records them, and enters their
// native code.
#include <algorithm>
#include <cerrno>
#include <new>
#include <string_view>

#include "clients/lua/entry/callbacks.h"
#include "clients/lua/entry/journal.h"
#include "clients/lua/profile/admission.h"
#include "clients/lua/profile/jit.h"
#include "clients/lua/profile/recorder.h"
#include "clients/lua/runtime/calls.h"
#include "clients/lua/runtime/frames.h"
#include "clients/sdk/transport/thread_state.h"

namespace tierup::lua {
namespace {

/// The same for each copy of a chunk, in any state.
uint64_t hashOfCode(const Proto* proto) {
  constexpr int kMostInstructions = 32;
  const std::string_view start(reinterpret_cast<const char*>(proto->code),
                               std::min(proto->sizecode, kMostInstructions) * sizeof(Instruction));
  return std::hash<std::string_view>()(start) + (static_cast<uint64_t>(proto->linedefined) << 16U) +
         proto->sizecode;
}

/// Null if the JIT is off, or time or memory is short.
Function* warmUp(lua_State* L, Proto* proto) {
  proto->warmup = INT32_MAX;
  if (!tierup_init()) {
    return nullptr;
  }
  const uint64_t code = hashOfCode(proto);
  int32_t wait = tierup_admit(code, proto->hits);
  wait = wait != 0 ? wait : waitToWarm(L, proto);
  if (wait != 0) {
    proto->warmup = wait;
    proto->hits = std::min<uint64_t>(uint64_t{proto->hits} + wait, UINT32_MAX);
    return nullptr;
  }
  sdk::runGuarded([&] {
    if (G(L)->jit == nullptr) {
      G(L)->jit = new Jit(L, kCallbacks, kJournalHooks);
    }
    if (const Function* function = Jit::of(G(L))->functionOf(proto)) {
      tierup_function_admitted(function->handle, code, proto->hits);
    } else {
      startAdmissionOver(proto);
    }
  });
  return Function::of(proto);
}

/// False if a count hook is nearly due. With none, code that counts gets a long way to go.
bool isWorthEntering(lua_State* L) {
  constexpr int kFewestInstructions = 64;
  L->hookcount = L->hookmask != 0 ? L->hookcount : INT32_MAX / 2;
  return L->hookcount > kFewestInstructions;
}

bool mayEnter(lua_State* L, const tierup_site& site) {
  return site.code != nullptr && L->blocking_hooks == 0 && hasNativeStack(L) && isWorthEntering(L);
}

/// Whether to run the site's code now.
bool visitSite(lua_State* L, CallInfo* ci, Function& function, int pc) {
  tierup_site& site = function.handle->sites[pc];
  if (pc < entryPc(function.proto)) {
    site.countdown = INT32_MAX;
    return false;
  }
  if (L->hookmask == LUA_MASKCOUNT && L->basehookcount >= TIERUP_SHORTEST_COUNT) {
    function.jit.startCountingInstructions();
    tierup_on_set_hook(L);
  }
  if (L->blocking_hooks != 0) {
    constexpr int32_t kHitsWhileHooked = 255;
    site.countdown = kHitsWhileHooked;
    return false;
  }
  site.countdown = 0;
  L->stack_limit = tierup_stack_limit();
  if (!hasNativeStack(L) || (site.code != nullptr && !isWorthEntering(L))) {
    return false;
  }
  if (const int32_t wait = site.code == nullptr ? waitForCode(L, function.proto) : 0) {
    site.countdown = wait;
    return false;
  }
  const bool isContinuation = pc != entryPc(function.proto) && !function.flow.isLoopHeader(pc);
  const uint32_t offset = site.code != nullptr ? 0 : regionStart(function.proto, pc).offset();
  function.jit.thread = L;
  const tierup_action action = tierup_site_reached(function.handle, pc, offset, isContinuation);
  if (action == TIERUP_RECORD) {
    ci->callstatus |= TIERUP_RECORDING;
  }
  return action == TIERUP_RUN;
}

}  // namespace
}  // namespace tierup::lua

using namespace tierup::lua;

int tierup_enter(lua_State* L, CallInfo* ci, const Instruction* pc) {
  Proto* proto = ci_func(ci)->p;
  Function* function = proto->function != nullptr ? Function::of(proto) : warmUp(L, proto);
  if (function == nullptr) {
    return TIERUP_STAY;
  }
  const int index = static_cast<int>(pc - proto->code);
  const bool hasExited = (ci->callstatus & TIERUP_EXITED) != 0;
  ci->callstatus &= ~TIERUP_EXITED;
  if (!hasExited && proto->sites[index].countdown < 0 && visitSite(L, ci, *function, index)) {
    function->jit.trackThread(L);
    ci->callstatus &= ~TIERUP_RECORDING;
    ci->u.l.trap = 0;
    const int64_t status = popIfReturned(L, ci, proto->sites[index].code(L, ci, ci->func.p));
    if (status == TIERUP_YIELDED) {
      luaD_throw(L, LUA_YIELD);
    }
    return static_cast<int>(status);
  }
  if ((ci->callstatus & TIERUP_RECORDING) != 0) {
    ci->u.l.trap = 1;
  }
  return TIERUP_STAY;
}

// As luaD_precall and then the interpreter, where the stack has room and the frame exists.
int tierup_call(lua_State* L, StkId function, int wanted) {
  const Proto* proto = clLvalue(s2v(function))->p;
  CallInfo* ci = L->ci->next;
  L->stack_limit = tierup_stack_limit();
  if (ci == nullptr || L->stack_last.p - L->top.p <= proto->maxstacksize ||
      !mayEnter(L, proto->sites[entryPc(proto)])) {
    return 0;
  }
  for (; L->top.p <= function + proto->numparams; ++L->top.p) {
    setnilvalue(s2v(L->top.p));
  }
  ci->func.p = function;
  ci->top.p = function + localOf(proto->maxstacksize);
  ci->nresults = static_cast<int16_t>(wanted);
  ci->callstatus = CIST_FRESH;
  ci->u.l.savedpc = proto->code;
  ci->u.l.trap = 0;
  L->ci = ci;
  Jit::of(G(L))->trackThread(L);
  const int64_t status = popIfReturned(L, ci, proto->entry(L, ci, function));
  if (status != TIERUP_RETURNED) {
    finishCall(L, ci, status);
  }
  return 1;
}

// A frame that C has called, or that a coroutine goes on with, skips the interpreter if it can.
int tierup_run(lua_State* L, CallInfo* ci) {
  L->stack_limit = tierup_stack_limit();
  for (;;) {
    const Proto* proto = ci_func(ci)->p;
    const ptrdiff_t pc = ci->u.l.savedpc - proto->code;
    if (proto->sites == nullptr || !mayEnter(L, proto->sites[pc != 0 ? pc : entryPc(proto)])) {
      break;
    }
    Jit::of(G(L))->trackThread(L);
    ci->callstatus &= ~TIERUP_RECORDING;
    ci->u.l.trap = 0;
    const tierup_code code = pc != 0 ? proto->sites[pc].code : proto->entry;
    const int64_t status = popIfReturned(L, ci, code(L, ci, ci->func.p));
    if (status == TIERUP_YIELDED) {
      return 1;
    }
    if (status != TIERUP_RETURNED) {
      break;
    }
    if ((ci->callstatus & CIST_FRESH) != 0) {
      return 0;
    }
    tierup_on_return(L, ci);
    ci = L->ci;
  }
  luaV_execute(L, L->ci);
  return 0;
}

int tierup_record_instruction(lua_State* L, CallInfo* ci, const Instruction* pc) {
  const Proto* proto = ci_func(ci)->p;
  // A tail call keeps the frame's status.
  Function* function = Function::of(proto);
  const int savedErrno = errno;
  bool goesOn = false;
  try {
    goesOn = function != nullptr &&
             recordInstruction(L, ci, *function, static_cast<int>(pc - proto->code));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): recording stops
  }
  errno = savedErrno;
  if (!goesOn) {
    ci->callstatus &= ~TIERUP_RECORDING;
  }
  return goesOn ? 1 : 0;
}

#include "clients/lua/runtime/unfinished_calls.h"

#include <algorithm>
#include <utility>

#include "clients/lua/runtime/calls.h"
#include "clients/lua/runtime/frames.h"

namespace tierup::lua {
namespace {

struct Unfinished {
  CallInfo* innermost;
  bool isOutOfMemory;

  /// Those above a frame.
  void finishAbove(lua_State* L, CallInfo* ci) const;
  /// `step` is what Lua adds to its count of C calls. An error or a yield resets that.
  void finishFrame(lua_State* L, CallInfo* ci, l_uint32 step) const {
    L->ci = innermost;
    L->nCcalls += step;
    // A yield from above leaves the frame to be finished later.
    ci->callstatus |= CIST_FRESH;
    finishAbove(L, ci);
    finishCall(L, ci, TIERUP_RESUME);
    L->nCcalls -= step;
  }
  void finishProtected(lua_State* L, CallInfo* ci) const;
};

int giveOutcome(lua_State* L, int status, lua_KContext ownArguments) {
  if (status == LUA_OK || status == LUA_YIELD) {
    return lua_gettop(L) - static_cast<int>(ownArguments);
  }
  lua_pushboolean(L, 0);
  lua_pushvalue(L, -2);
  return 2;
}

bool isXpcall(const CallInfo* ci) { return ci->u.c.ctx != 0; }

// As lua_pcallk.
void Unfinished::finishProtected(lua_State* L, CallInfo* ci) const {
  const ptrdiff_t callee = savestack(L, ci->func.p + ci->u.c.ctx + 2);
  const ptrdiff_t handler = isXpcall(ci) ? savestack(L, ci->func.p + 2) : 0;
  int status = LUA_OK;
  if (yieldable(L)) {
    ci->u.c.k = giveOutcome;
    ci->u2.funcidx = static_cast<int>(callee);
    ci->u.c.old_errfunc = std::exchange(L->errfunc, handler);
    setoah(ci->callstatus, L->allowhook);
    ci->callstatus |= CIST_YPCALL;
    finishFrame(L, ci->next, 1);
    ci->callstatus &= ~CIST_YPCALL;
    L->errfunc = ci->u.c.old_errfunc;
  } else {
    const Pfunc run = [](lua_State* thread, void* self) {
      static_cast<const Unfinished*>(self)->finishFrame(thread, thread->ci->next, nyci);
    };
    L->ci = ci;
    status = luaD_pcall(L, run, const_cast<Unfinished*>(this), callee, handler);
  }
  ci->top.p = std::max(ci->top.p, L->top.p);
  luaD_poscall(L, ci, giveOutcome(L, status, ci->u.c.ctx));
  // Lua does not count the return after a tail call of a C function.
  L->hookcount += GET_OPCODE(L->ci->u.l.savedpc[-1]) == OP_TAILCALL ? 1 : 0;
}

void Unfinished::finishAbove(lua_State* L, CallInfo* ci) const {
  while (ci != innermost) {
    ci = ci->next;
    if (!isLua(ci)) {
      return finishProtected(L, ci);
    }
    if ((ci->callstatus & TIERUP_HANDLER) != 0) {
      finishFrame(L, ci, 1);
      return finishInstruction(L);
    }
  }
  if (isOutOfMemory) {
    luaM_error(L);
  }
}

}  // namespace

void pushProtectingFrame(lua_State* L, bool hasHandler) {
  CallInfo* caller = L->ci;
  const Instruction call = caller->u.l.savedpc[-1];
  CallInfo* ci = L->ci = caller->next != nullptr ? caller->next : extendFrames(L, caller);
  ci->func.p = caller->func.p + localOf(GETARG_A(call));
  ci->top.p = ci->func.p + 2 + LUA_MINSTACK;
  ci->nresults =
      static_cast<int16_t>(GET_OPCODE(call) == OP_CALL ? GETARG_C(call) - 1 : LUA_MULTRET);
  ci->callstatus = CIST_C;
  ci->u.c.ctx = hasHandler ? 2 : 0;
  setbtvalue(s2v(ci->func.p + ci->u.c.ctx + 1));
}

void finishCallsFromC(lua_State* L, CallInfo* root, bool isOutOfMemory) {
  Unfinished{L->ci, isOutOfMemory}.finishAbove(L, root);
}

void finishInstruction(lua_State* L) {
  const Instruction* next = L->ci->u.l.savedpc;
  luaV_finishOp(L);
  const OpCode op = GET_OPCODE(next[-1]);
  // The interpreter will count a test's jump, or a loop's test.
  L->hookcount += op == OP_TFORCALL || (testTMode(op) && L->ci->u.l.savedpc == next) ? 1 : 0;
}

}  // namespace tierup::lua

#include "clients/lua/runtime/calls.h"

#include "clients/lua/runtime/execute.h"
#include "clients/lua/runtime/frames.h"

namespace tierup::lua {

void runFrame(lua_State* L, CallInfo* ci) {
  ci->u.l.trap = 0;
  const bool mayEnter = L->blocking_hooks == 0 && hasNativeStack(L);
  finishCall(L, ci, mayEnter ? ci_func(ci)->p->entry(L, ci, ci->func.p) : TIERUP_RESUME);
}

void finishCall(lua_State* L, CallInfo* ci, int64_t status) {
  if (popIfReturned(L, ci, status) == TIERUP_RETURNED) {
    return;
  }
  if (status == TIERUP_YIELDED) {
    luaD_throw(L, LUA_YIELD);
  }
  ci->callstatus |= CIST_FRESH;
  luaV_execute(L, L->ci);
}

void callValue(lua_State* L, StkId function, int64_t arguments, int64_t wanted) {
  L->top.p = function + 1 + arguments;
  if (CallInfo* ci = luaD_precall(L, function, static_cast<int>(wanted))) {
    runFrame(L, ci);
  }
}

void callIterator(lua_State* L, StkId state, int64_t wanted) {
  StkId function = state + 4;
  for (int n = 0; n < 3; ++n) {
    setobjs2s(L, function + n, state + n);
  }
  L->top.p = function + 3;
  luaD_call(L, function, static_cast<int>(wanted));
}

tierup_code tailCall(lua_State* L, int64_t stage) {
  CallInfo* ci = L->ci;
  const Instruction i = ci->u.l.savedpc[-1];
  StkId function = ci->func.p + 1 + GETARG_A(i);
  const int delta = GETARG_C(i) != 0 ? ci->u.l.nextraargs + GETARG_C(i) : 0;
  if (GETARG_B(i) != 0) {
    L->top.p = function + GETARG_B(i);
  } else {
    setOpenTop(L, stage);
  }
  if (TESTARG_k(i)) {
    luaF_closeupval(L, ci->func.p + 1);
  }
  const int results =
      luaD_pretailcall(L, ci, function, static_cast<int>(L->top.p - function), delta);
  if (results < 0) {
    ci->u.l.trap = 0;
    return L->blocking_hooks == 0 ? ci_func(ci)->p->entry : tierup_interpret;
  }
  ci->func.p -= delta;
  luaD_poscall(L, ci, results);
  return alreadyReturned;
}

void finishTailCall(lua_State* L, int64_t stage) {
  CallInfo* ci = L->ci;
  if (tailCall(L, stage) != alreadyReturned) {
    runFrame(L, ci);
  }
}

}  // namespace tierup::lua

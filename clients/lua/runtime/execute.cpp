#include "clients/lua/runtime/execute.h"

#include <algorithm>

#include "clients/lua/runtime/closures.h"
#include "clients/lua/vm/bytecode.h"
#include "clients/lua/vm/types.h"

namespace tierup::lua {
namespace {

/// An instruction in progress. Its pointers into the stack last until the stack moves.
struct Step {
  explicit Step(lua_State* thread)
      : L(thread),
        ci(L->ci),
        closure(ci_func(ci)),
        i(ci->u.l.savedpc[-1]),
        base(ci->func.p + 1),
        ra(base + GETARG_A(i)) {}

  [[nodiscard]] TValue* reg(int number) const { return s2v(base + number); }
  [[nodiscard]] TValue* constant(int number) const { return closure->p->k + number; }
  [[nodiscard]] TValue* valueC() const {
    return TESTARG_k(i) ? constant(GETARG_C(i)) : reg(GETARG_C(i));
  }
  [[nodiscard]] TValue* upvalue(int number) const { return closure->upvals[number]->v.p; }
  /// Takes the OP_EXTRAARG that follows.
  [[nodiscard]] int extraArgument() const { return GETARG_Ax(*ci->u.l.savedpc++); }
  void collectIfDue(StkId top) const { luaC_condGC(L, L->top.p = top, (void)0); }

  lua_State* L;
  CallInfo* ci;
  LClosure* closure;
  Instruction i;
  StkId base;
  StkId ra;
};

void get(const Step& step, const TValue* table, TValue key) {
  const TValue* slot = nullptr;
  if (luaV_fastget(step.L, table, &key, slot, luaH_get)) {
    setobj2s(step.L, step.ra, slot);
  } else {
    luaV_finishget(step.L, table, &key, step.ra, slot);
  }
}

void set(const Step& step, const TValue* table, TValue key) {
  lua_State* L = step.L;
  TValue* value = step.valueC();
  const TValue* slot = nullptr;
  if (luaV_fastget(L, table, &key, slot, luaH_get)) {
    luaV_finishfastset(L, table, slot, value);
  } else {
    luaV_finishset(L, table, &key, value, slot);
  }
}

// The OP_MMBIN* that follows names the operation and the operands as the program wrote them.
void binaryArithmetic(const Step& step) {
  lua_State* L = step.L;
  const Instruction handler = *step.ci->u.l.savedpc;
  const auto event = static_cast<TMS>(GETARG_C(handler));
  const TValue immediate = makeValue(GETARG_sB(handler), LUA_VNUMINT);
  const TValue* left = step.reg(GETARG_A(handler));
  const TValue* right = &immediate;
  if (GET_OPCODE(handler) != OP_MMBINI) {
    right = GET_OPCODE(handler) == OP_MMBIN ? step.reg(GETARG_B(handler))
                                            : step.constant(GETARG_B(handler));
  }
  // x - 0 runs as x + 0, which differs for a negative zero.
  if (GET_OPCODE(step.i) == OP_ADDI && ttisfloat(left)) {
    setfltvalue(s2v(step.ra), fltvalue(left) + GETARG_sC(step.i));
    return;
  }
  if (GETARG_k(handler) != 0) {
    std::swap(left, right);
  }
  if (luaO_rawarith(L, event - TM_ADD + LUA_OPADD, left, right, s2v(step.ra)) == 0) {
    ++step.ci->u.l.savedpc;
    L->hookcount -= L->hookmask != 0 ? 1 : 0;
    luaT_trybinTM(L, left, right, step.ra, event);
  }
}

void unaryArithmetic(const Step& step, int operation, TMS event) {
  const TValue* operand = step.reg(GETARG_B(step.i));
  if (luaO_rawarith(step.L, operation, operand, operand, s2v(step.ra)) == 0) {
    luaT_trybinTM(step.L, operand, operand, step.ra, event);
  }
}

bool orderWithImmediate(const Step& step, TMS event, bool isFlipped) {
  TValue immediate = makeValue(GETARG_sB(step.i), LUA_VNUMINT);
  if (GETARG_C(step.i) != 0) {
    setfltvalue(&immediate, GETARG_sB(step.i));
  }
  const TValue* left = isFlipped ? &immediate : s2v(step.ra);
  const TValue* right = isFlipped ? s2v(step.ra) : &immediate;
  return (event == TM_LT ? luaV_lessthan : luaV_lessequal)(step.L, left, right) != 0;
}

bool test(const Step& step) {
  const TValue* left = s2v(step.ra);
  switch (GET_OPCODE(step.i)) {
    case OP_EQ:
      return luaV_equalobj(step.L, left, step.reg(GETARG_B(step.i))) != 0;
    case OP_LT:
      return luaV_lessthan(step.L, left, step.reg(GETARG_B(step.i))) != 0;
    case OP_LE:
      return luaV_lessequal(step.L, left, step.reg(GETARG_B(step.i))) != 0;
    case OP_LTI:
      return orderWithImmediate(step, TM_LT, false);
    case OP_LEI:
      return orderWithImmediate(step, TM_LE, false);
    case OP_GTI:
      return orderWithImmediate(step, TM_LT, true);
    default:
      return orderWithImmediate(step, TM_LE, true);
  }
}

void newTable(const Step& step) {
  lua_State* L = step.L;
  const int nodes = GETARG_B(step.i) > 0 ? 1 << (GETARG_B(step.i) - 1) : 0;
  const int elements = GETARG_C(step.i) + (step.extraArgument() * (MAXARG_C + 1));
  L->top.p = step.ra + 1;
  Table* table = luaH_new(L);
  sethvalue2s(L, step.ra, table);
  if (nodes != 0 || elements != 0) {
    luaH_resize(L, table, elements, nodes);
  }
  step.collectIfDue(step.ra + 1);
}

void setList(const Step& step) {
  lua_State* L = step.L;
  Table* table = hvalue(s2v(step.ra));
  const unsigned count = GETARG_B(step.i) != 0 ? GETARG_B(step.i) : L->top.p - step.ra - 1;
  const unsigned first =
      GETARG_C(step.i) + (TESTARG_k(step.i) ? step.extraArgument() * (MAXARG_C + 1) : 0);
  if (first + count > luaH_realasize(table)) {
    luaH_resizearray(L, table, first + count);
  }
  for (unsigned n = 0; n < count; ++n) {
    const TValue* value = s2v(step.ra + 1 + n);
    setobj2t(L, &table->array[first + n], value);
    luaC_barrierback(L, obj2gco(table), value);
  }
}

void returnFromFrame(const Step& step) {
  lua_State* L = step.L;
  CallInfo* ci = step.ci;
  const int count =
      GETARG_B(step.i) != 0 ? GETARG_B(step.i) - 1 : static_cast<int>(L->top.p - step.ra);
  if (TESTARG_k(step.i)) {
    ci->u2.nres = count;
    L->top.p = std::max(L->top.p, ci->top.p);
    luaF_close(L, step.base, CLOSEKTOP, 1);
  }
  L->top.p = ci->func.p + localOf(GETARG_A(step.i)) + count;
  if (GETARG_C(step.i) != 0) {
    ci->func.p -= ci->u.l.nextraargs + GETARG_C(step.i);
  }
  luaD_poscall(L, ci, count);
}

bool stepLoop(const Step& step) {
  TValue* index = s2v(step.ra);
  TValue* bound = s2v(step.ra + 1);
  const TValue* stride = s2v(step.ra + 2);
  if (ttisinteger(stride)) {
    if (ivalue(bound) == 0) {
      return false;
    }
    chgivalue(bound, intop(-, ivalue(bound), 1));
    chgivalue(index, intop(+, ivalue(index), ivalue(stride)));
  } else {
    const lua_Number next = fltvalue(index) + fltvalue(stride);
    if (!(0 < fltvalue(stride) ? next <= fltvalue(bound) : fltvalue(bound) <= next)) {
      return false;
    }
    chgfltvalue(index, next);
  }
  setobj2s(step.L, step.ra + 3, index);
  return true;
}

void executeStatement(const Step& step) {
  lua_State* L = step.L;
  const Instruction i = step.i;
  const int b = getarg(i, POS_B, SIZE_B);
  const int c = getarg(i, POS_C, SIZE_C);
  switch (GET_OPCODE(i)) {
    case OP_SETUPVAL: {
      UpVal* upvalue = step.closure->upvals[b];
      tierup_on_set_upvalue(L, upvalue);
      setobj(L, upvalue->v.p, s2v(step.ra));
      return luaC_barrier(L, upvalue, s2v(step.ra));
    }
    case OP_GETTABUP:
      return get(step, step.upvalue(b), *step.constant(c));
    case OP_GETTABLE:
      return get(step, step.reg(b), *step.reg(c));
    case OP_GETI:
      return get(step, step.reg(b), makeValue(c, LUA_VNUMINT));
    case OP_GETFIELD:
      return get(step, step.reg(b), *step.constant(c));
    case OP_SELF: {
      const TValue key = *step.valueC();
      setobj2s(L, step.ra + 1, step.reg(b));
      return get(step, step.reg(b), key);
    }
    case OP_SETTABUP:
      return set(step, step.upvalue(GETARG_A(i)), *step.constant(b));
    case OP_SETTABLE:
      return set(step, s2v(step.ra), *step.reg(b));
    case OP_SETI:
      return set(step, s2v(step.ra), makeValue(b, LUA_VNUMINT));
    case OP_SETFIELD:
      return set(step, s2v(step.ra), *step.constant(b));
    case OP_NEWTABLE:
      return newTable(step);
    case OP_UNM:
      return unaryArithmetic(step, LUA_OPUNM, TM_UNM);
    case OP_BNOT:
      return unaryArithmetic(step, LUA_OPBNOT, TM_BNOT);
    case OP_LEN:
      return luaV_objlen(L, step.ra, step.reg(b));
    case OP_CONCAT:
      L->top.p = step.ra + b;
      luaV_concat(L, b);
      return step.collectIfDue(L->top.p);
    case OP_CLOSE:
      luaF_close(L, step.ra, LUA_OK, 1);
      return;
    case OP_TBC:
      return luaF_newtbcupval(L, step.ra);
    case OP_TFORPREP:
      return luaF_newtbcupval(L, step.ra + 3);
    case OP_RETURN:
      return returnFromFrame(step);
    case OP_SETLIST:
      return setList(step);
    case OP_CLOSURE:
      pushClosure(L, step.closure->p->p[GETARG_Bx(i)], step.closure, step.base, step.ra);
      return step.collectIfDue(step.ra + 1);
    case OP_VARARG:
      return luaT_getvarargs(L, step.ci, step.ra, c - 1);
    default:
      return binaryArithmetic(step);
  }
}

}  // namespace

void setOpenTop(lua_State* L, int64_t stage) {
  const Place place{0, static_cast<int>(stage)};
  if (place.isCounted()) {
    L->top.p = L->ci->func.p + localOf(firstOpenResult(L->ci->u.l.savedpc - 1)) + place.count();
  }
}

bool executeInstruction(lua_State* L, int64_t stage) {
  const Step step(L);
  const OpCode op = GET_OPCODE(step.i);
  if (takesOpenResults(step.i)) {
    setOpenTop(L, stage);
  } else {
    L->top.p = step.ci->top.p;
  }
  if (testTMode(op)) {
    return test(step) == (GETARG_k(step.i) != 0);
  }
  if (op == OP_FORPREP) {
    return forprep(L, step.ra) != 0;
  }
  if (op == OP_FORLOOP) {
    return stepLoop(step);
  }
  executeStatement(step);
  return false;
}

}  // namespace tierup::lua

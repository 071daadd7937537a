#include "clients/lua/vm/bytecode.h"

namespace tierup::lua {

Registers registerRange(int first, int end) {
  const Registers all = ~Registers();
  return first < end ? (all << first) & ~(all << end) : Registers();
}

Successors successorsOf(const Proto* proto, int pc) {
  const Instruction i = proto->code[pc];
  const OpCode op = GET_OPCODE(i);
  if (testTMode(op)) {
    return {pc + 2, pc + 2 + GETARG_sJ(proto->code[pc + 1])};
  }
  if (isBinaryArithmetic(op)) {
    return {pc + 2};
  }
  switch (op) {
    case OP_JMP:
      return {-1, pc + 1 + GETARG_sJ(i)};
    case OP_LOADKX:
    case OP_LFALSESKIP:
    case OP_NEWTABLE:
      return {pc + 2};
    case OP_SETLIST:
      return {pc + 1 + GETARG_k(i)};
    case OP_RETURN:
    case OP_RETURN0:
    case OP_RETURN1:
      return {};
    case OP_FORLOOP:
    case OP_TFORLOOP:
      return {pc + 1, pc + 1 - GETARG_Bx(i)};
    case OP_FORPREP:
      return {pc + 1, pc + 2 + GETARG_Bx(i)};
    case OP_TFORPREP:
      return {-1, pc + 1 + GETARG_Bx(i)};
    default:
      // A tail call too: the OP_RETURN after it runs if a C function yields.
      return {pc + 1 < proto->sizecode ? pc + 1 : -1};
  }
}

namespace {

Registers readsOf(const Instruction* code) {
  const Instruction i = *code;
  const OpCode op = GET_OPCODE(i);
  const int a = GETARG_A(i);
  const int b = getarg(i, POS_B, SIZE_B);
  const int c = getarg(i, POS_C, SIZE_C);
  const auto one = [](int reg) { return Registers().set(reg); };
  const auto upTo = [&](int first, int end) {
    return registerRange(first, takesOpenResults(i) ? firstOpenResult(code) : end);
  };
  const Registers valueC = getarg(i, POS_k, 1) != 0 ? Registers() : one(c);
  if (isBinaryArithmetic(op)) {
    return op >= OP_ADD ? one(b) | one(c) : one(b);
  }
  switch (op) {
    case OP_MOVE:
    case OP_GETI:
    case OP_GETFIELD:
    case OP_UNM:
    case OP_BNOT:
    case OP_NOT:
    case OP_LEN:
    case OP_TESTSET:
      return one(b);
    case OP_GETTABLE:
      return one(b) | one(c);
    case OP_SELF:
      return one(b) | valueC;
    case OP_SETTABUP:
      return valueC;
    case OP_SETTABLE:
      return one(a) | one(b) | valueC;
    case OP_SETI:
    case OP_SETFIELD:
      return one(a) | valueC;
    case OP_MMBIN:
    case OP_EQ:
    case OP_LT:
    case OP_LE:
      return one(a) | one(b);
    case OP_SETUPVAL:
    case OP_MMBINI:
    case OP_MMBINK:
    case OP_TBC:
    case OP_EQK:
    case OP_EQI:
    case OP_LTI:
    case OP_LEI:
    case OP_GTI:
    case OP_GEI:
    case OP_TEST:
    case OP_RETURN1:
      return one(a);
    // What may collect keeps alive every register below it, named or not.
    case OP_NEWTABLE:
    case OP_CLOSURE:
      return registerRange(0, a);
    case OP_CONCAT:
    case OP_CALL:
    case OP_TAILCALL:
      return upTo(0, a + b);
    case OP_TFORPREP:
    case OP_TFORCALL:
      return registerRange(0, a + 4);
    case OP_RETURN:
      return upTo(a, a + b - 1);
    case OP_SETLIST:
      return upTo(a, a + b + 1);
    case OP_FORLOOP:
    case OP_FORPREP:
      return registerRange(a, a + 3);
    case OP_TFORLOOP:
      return one(a + 4);
    default:
      return {};
  }
}

}  // namespace

RegisterUse registerUseOf(const Proto* proto, int pc) {
  const Instruction i = proto->code[pc];
  const OpCode op = GET_OPCODE(i);
  const int a = GETARG_A(i);
  const Registers reads = readsOf(&proto->code[pc]);
  const auto killing = [&](int first, int end = Registers().size()) {
    return RegisterUse{reads, registerRange(first, end), registerRange(first, end)};
  };
  switch (op) {
    case OP_LOADNIL:
      return killing(a, a + GETARG_B(i) + 1);
    case OP_SELF:
      return killing(a, a + 2);
    case OP_MMBIN:
    case OP_MMBINI:
    case OP_MMBINK:
      return killing(GETARG_A(proto->code[pc - 1]), GETARG_A(proto->code[pc - 1]) + 1);
    case OP_CONCAT:
    case OP_CALL:
    case OP_TAILCALL:
      return killing(a);
    case OP_VARARG:
      return GETARG_C(i) == 0 ? killing(a) : killing(a, a + GETARG_C(i) - 1);
    case OP_TFORCALL:
      return killing(a + 4);
    case OP_FORLOOP:
    case OP_FORPREP:
      return {reads, Registers().set(a + 3), registerRange(a, a + 4)};
    case OP_TFORLOOP:
      return {reads, {}, Registers().set(a + 2)};
    case OP_TESTSET:
      return {reads, {}, Registers().set(a)};
    case OP_VARARGPREP:
      return {};
    default:
      return testAMode(op) ? killing(a, a + 1) : RegisterUse{reads};
  }
}

}  // namespace tierup::lua

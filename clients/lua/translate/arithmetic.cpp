// Arithmetic and bitwise instructions.
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

constexpr int64_t kIntegerBits = 64;

/// An operand that is not translated yet: a register, or else a constant.
struct Source {
  int reg = -1;
  TValue constant{};

  [[nodiscard]] Types seen(const Tracelet& t) const {
    return reg >= 0 ? t.seen(reg) : setOf(leafOf(&constant));
  }
  Operand typed(Tracelet& t) const { return reg >= 0 ? t.typed(reg) : t.constant(constant); }
  [[nodiscard]] bool isNumber(const Tracelet& t) const { return isOneNumberType(seen(t)); }
};

Source immediate(int value) { return {-1, makeValue(value, LUA_VNUMINT)}; }

struct Operation {
  /// One of LUA_OPADD to LUA_OPSHR.
  int kind;
  Source left;
  Source right;
};

Operation decode(const Tracelet& t) {
  const Source small = immediate(GETARG_sC(t.instruction()));
  switch (t.opcode()) {
    case OP_ADDI:
      return {LUA_OPADD, {t.b()}, small};
    case OP_SHRI:
      return {LUA_OPSHR, {t.b()}, small};
    case OP_SHLI:
      return {LUA_OPSHL, small, {t.b()}};
    default:
      if (t.opcode() >= OP_ADD) {
        return {t.opcode() - OP_ADD, {t.b()}, {t.c()}};
      }
      return {t.opcode() - OP_ADDK, {t.b()}, {-1, t.function.proto->k[t.c()]}};
  }
}

Val shiftLeft(Tracelet& t, Val value, Val count) {
  const Val back = t.integer(0) - count;
  return t.select(below(count, kIntegerBits), value << count,
                  t.select(below(back, kIntegerBits), value >> back, t.integer(0)));
}

Val toInteger(const Operand& number) {
  return number.is(kInt) ? number.payload() : toExactInteger(number.payload());
}

Val divide(Tracelet& t, int kind, Val x, const Operand& right) {
  const Opcode opcode = kind == LUA_OPMOD ? Opcode::FloorMod : Opcode::FloorDiv;
  const Val divisor = right.payload();
  if (right.privateInteger > 1) {
    return t.function.divisors.divide(opcode, x, divisor, *right.privateInteger);
  }
  t.guard(!equal(divisor, 0));
  return t.op(opcode, x, divisor);
}

Val integerResult(Tracelet& t, int kind, const Operand& left, const Operand& right) {
  const Val x = toInteger(left);
  if (kind == LUA_OPMOD || kind == LUA_OPIDIV) {
    return divide(t, kind, x, right);
  }
  const Val y = toInteger(right);
  switch (kind) {
    case LUA_OPADD:
      return x + y;
    case LUA_OPSUB:
      return x - y;
    case LUA_OPMUL:
      return x * y;
    case LUA_OPBAND:
      return x & y;
    case LUA_OPBOR:
      return x | y;
    case LUA_OPBXOR:
      return t.op(Opcode::Xor, x, y);
    case LUA_OPSHL:
      return shiftLeft(t, x, y);
    default:
      return shiftLeft(t, x, t.integer(0) - y);
  }
}

bool isTwo(const Operand& number) {
  const std::optional<TValue>& value = number.constant;
  return value && (ttisinteger(&*value) ? ivalue(&*value) == 2 : fltvalue(&*value) == 2);
}

Val floatResult(Tracelet& t, int kind, const Operand& left, const Operand& right) {
  const Val x = toFloat(left);
  const Val y = toFloat(right);
  switch (kind) {
    case LUA_OPADD:
      return t.op(Opcode::FAdd, x, y);
    case LUA_OPSUB:
      return t.op(Opcode::FSub, x, y);
    case LUA_OPMUL:
      return t.op(Opcode::FMul, x, y);
    case LUA_OPMOD:
      return call(t, Helper::FloatModulo, {x, y});
    case LUA_OPPOW:
      return isTwo(right) ? t.op(Opcode::FMul, x, x) : call(t, Helper::Power, {x, y});
    case LUA_OPDIV:
      return t.op(Opcode::FDiv, x, y);
    default:
      return t.op(Opcode::FFloor, t.op(Opcode::FDiv, x, y));
  }
}

bool inlineOperator(Tracelet& t, TMS event, int pc, const Source& left, const Source& right) {
  const Source& object = left.isNumber(t) ? right : left;
  if (object.seen(t) != kTable) {
    return false;
  }
  // The handler does not depend on the second operand's type if the first has one.
  const auto operand = [&](const Source& source) {
    return &source == &right && &object == &left && source.reg >= 0 ? t.get(source.reg)
                                                                    : source.typed(t);
  };
  return inlineHandler(
      t, [&] { return object.typed(t).payload(); }, event, pc,
      [&] { return std::vector{operand(left), operand(right)}; },
      [&](const Operand& result) {
        t.set(t.a(), result);
        t.goTo({successorsOf(t.function.proto, t.pc()).next});
      });
}

/// The OP_MMBIN* that follows has the operands as the program wrote them.
bool inlineBinaryOperator(Tracelet& t) {
  const Instruction handler = t.code()[1];
  Source left{GETARG_A(handler)};
  Source right{GETARG_B(handler)};
  if (GET_OPCODE(handler) != OP_MMBIN) {
    right = GET_OPCODE(handler) == OP_MMBINI ? immediate(GETARG_sB(handler))
                                             : Source{-1, t.function.proto->k[GETARG_B(handler)]};
  }
  if (GETARG_k(handler) != 0) {
    std::swap(left, right);
  }
  // A number has a handler of its own only through the debug library.
  if (left.isNumber(t) && G(t.function.jit.mainThread())->mt[LUA_TNUMBER] != nullptr) {
    return false;
  }
  return inlineOperator(t, static_cast<TMS>(GETARG_C(handler)), t.pc() + 1, left, right);
}

}  // namespace

Val toFloat(const Operand& number) {
  return number.is(kFloat) ? number.payload()
                           : number.value.emitter->op(Opcode::IntToFloat, number.payload());
}

Val toExactInteger(Val number) {
  Emitter& e = *number.emitter;
  const Val whole = e.op(Opcode::FloatToInt, number);
  e.guard(e.op(Opcode::FEq, e.op(Opcode::IntToFloat, whole), number));
  return whole;
}

bool translateArithmetic(Tracelet& t) {
  const auto [kind, leftSource, rightSource] = decode(t);
  if (!leftSource.isNumber(t) || !rightSource.isNumber(t)) {
    return inlineBinaryOperator(t);
  }
  const Operand left = leftSource.typed(t);
  const Operand right = rightSource.typed(t);
  const bool keepsIntegers =
      left.is(kInt) && right.is(kInt) && kind != LUA_OPPOW && kind != LUA_OPDIV;
  if (keepsIntegers || kind >= LUA_OPBAND) {
    t.set(t.a(), boxed(Leaf::Int, integerResult(t, kind, left, right)));
  } else {
    t.set(t.a(), boxed(Leaf::Float, floatResult(t, kind, left, right)));
  }
  return true;
}

bool translateUnary(Tracelet& t) {
  const Source source{t.b()};
  const bool isNegation = t.opcode() == OP_UNM;
  if (!source.isNumber(t)) {
    return inlineOperator(t, isNegation ? TM_UNM : TM_BNOT, t.pc(), source, Source(source));
  }
  const Operand x = source.typed(t);
  if (!isNegation) {
    t.set(t.a(), boxed(Leaf::Int, t.op(Opcode::Xor, toInteger(x), t.integer(-1))));
  } else if (x.is(kInt)) {
    t.set(t.a(), boxed(Leaf::Int, t.integer(0) - x.payload()));
  } else {
    t.set(t.a(), boxed(Leaf::Float, t.op(Opcode::FNeg, x.payload())));
  }
  return true;
}

}  // namespace tierup::lua

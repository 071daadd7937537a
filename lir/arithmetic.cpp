#include "lir/arithmetic.h"

#include <bit>

namespace tierup::lir {
namespace {

using enum Opcode;

struct Division {
  Value quotient;
  Value remainder;
};

/// Rounds down. The half that is not used is removed as dead code.
Division floorDivide(Builder& out, Value dividend, Value divisor) {
  if (const int64_t by = out.literal(divisor).value_or(0); by > 0) {
    if (const auto bits = static_cast<uint64_t>(by); std::has_single_bit(bits)) {
      return {out.compute(Sar, dividend, std::countr_zero(bits)),
              out.compute(And, dividend, bits - 1)};
    }
    // For a negative n, floor(n / d) is ~(~n / d), and ~n is not negative.
    const Value sign = out.compute(Sar, dividend, 63);
    const Value quotient =
        out.compute(Xor, out.compute(UnsignedDiv, out.compute(Xor, dividend, sign), divisor), sign);
    return {quotient, out.compute(Sub, dividend, out.compute(Mul, quotient, divisor))};
  }

  // The machine traps on the smallest integer over -1, so that case divides by 1 and negates.
  const Value zero = out.constant(0);
  const Value byMinusOne = out.compare(Condition::Equal, divisor, UINT64_MAX);
  const Value safeDivisor = out.select(Type::Int, byMinusOne, out.constant(1), divisor);
  const Value quotient = out.add({.op = Op::Quotient, .type = Type::Int}, {dividend, safeDivisor});
  const Value remainder =
      out.add({.op = Op::Remainder, .type = Type::Int}, {dividend, safeDivisor});
  // All ones if the division rounded up: it was inexact, and the signs differ.
  const Value signsDiffer = out.compute(Sar, out.compute(Xor, remainder, divisor), 63);
  const Value roundedUp =
      out.select(Type::Int, out.compare(Condition::Equal, remainder, zero), zero, signsDiffer);
  const Value negated = out.compute(Sub, zero, dividend);
  return {out.select(Type::Int, byMinusOne, negated, out.compute(Add, quotient, roundedUp)),
          out.compute(Add, remainder, out.compute(And, divisor, roundedUp))};
}

}  // namespace

Value lowerScalar(Builder& out, Opcode opcode, Value left, Value right) {
  switch (opcode) {
    case FloorDiv:
      return floorDivide(out, left, right).quotient;
    case FloorMod:
      return floorDivide(out, left, right).remainder;
    case Eq:
      return out.compare(Condition::Equal, left, right);
    case Lt:
      return out.compare(Condition::Less, left, right);
    case Le:
      return out.compare(Condition::LessOrEqual, left, right);
    case Below:
      return out.compare(Condition::Below, left, right);
    case FEq:
      return out.compare(Condition::FloatEqual, left, right);
    case FLt:
      return out.compare(Condition::FloatLess, left, right);
    case FLe:
      return out.compare(Condition::FloatLessOrEqual, left, right);
    case Not:
      return out.negate(left);
    case BitsToFloat:
      return out.as(Type::Float, left);
    default:
      break;
  }
  const OpInfo& row = info(opcode);
  if (row.operands == "ii" || row.operands == "bb") {
    return out.compute(opcode, left, right);
  }
  // HIR has folded the constants whose result no floating-point state can change.
  const Instr instr{
      .op = Op::Compute, .type = row.result == 'f' ? Type::Float : Type::Int, .opcode = opcode};
  return right == kNone ? out.add(instr, {left}) : out.add(instr, {left, right});
}

}  // namespace tierup::lir

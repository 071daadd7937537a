// Ints and floats.
#include <cfloat>

#include "clients/python/runtime/numbers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

Val nonzero(Tracelet& t, Val number) {
  t.check(!t.op(Opcode::FEq, number, t.number(0)));
  return number;
}

/// A sum, a difference or a product that fits. The ops that check by themselves can only exit.
Val checked(Tracelet& t, Opcode opcode, Val x, Val y) {
  if (!t.isUnreliable()) {
    return t.op(opcode, x, y);
  }
  if (opcode == Opcode::MulChecked) {
    constexpr double kSurelyFits = 0x1.fffffp62;
    const Val estimate =
        t.op(Opcode::FMul, t.op(Opcode::IntToFloat, x), t.op(Opcode::IntToFloat, y));
    t.check(t.op(Opcode::FLt, t.op(Opcode::FAbs, estimate), t.number(kSurelyFits)));
    return x * y;
  }
  const bool isSum = opcode == Opcode::AddChecked;
  const Val result = isSum ? x + y : x - y;
  const Val changesSign = t.op(Opcode::Xor, x, result);
  t.check(!less(changesSign & t.op(Opcode::Xor, y, isSum ? result : x), 0));
  return result;
}

Val divide(Tracelet& t, Opcode opcode, Val x, Val y) {
  if (const std::optional<int64_t> divisor = t.operand(1).privateNumber; divisor > 1) {
    return t.function.divisors.divide(opcode, x, y, *divisor);
  }
  t.check(!equal(y, 0));
  if (opcode == Opcode::FloorDiv) {
    t.check(either(!equal(y, -1), !equal(x, INT64_MIN)));
  }
  return t.op(opcode, x, y);
}

/// CPython gives the dividend itself if the divisor has several digits, and a greater first one.
void finishIfOwnRemainder(Tracelet& t, const Operand& dividend, Val x, Val y) {
  constexpr int64_t kBase = PyLong_BASE;
  if (!t.saw(kSeenWideDivisor)) {
    return t.check(below(y + (kBase - 1), (2 * kBase) - 1));
  }
  t.check(less(t.integer(0), y));
  const Val shift = t.select(less(y, kBase * kBase), t.integer(PyLong_SHIFT),
                             t.integer(int64_t{2} * PyLong_SHIFT));
  t.leaveIf(below(x >> shift, y >> shift), Likelihood::Unknown,
            [&] { t.finish({t.owned(t.steal(dividend))}, {t.operand(1)}); });
}

}  // namespace

Val floatResult(Tracelet& t, int operation, Val x, Val y) {
  const auto apply = [&](MathFunction function) {
    return t.call(Helper::ApplyMath, {t.integer(Emitter::raw(function)), x, y});
  };
  switch (operation) {
    case NB_ADD:
      return t.op(Opcode::FAdd, x, y);
    case NB_SUBTRACT:
      return t.op(Opcode::FSub, x, y);
    case NB_MULTIPLY:
      return t.op(Opcode::FMul, x, y);
    case NB_TRUE_DIVIDE:
      return t.op(Opcode::FDiv, x, nonzero(t, y));
    case NB_POWER:
      return checkFinite(t, apply(MathFunction::Power));
    default:
      nonzero(t, y);
      return apply(operation == NB_REMAINDER ? MathFunction::Modulo : MathFunction::FloorDivide);
  }
}

Val intResult(Tracelet& t, int operation, Val x, Val y) {
  constexpr int64_t kBits = 64;
  switch (operation) {
    case NB_ADD:
      return checked(t, Opcode::AddChecked, x, y);
    case NB_SUBTRACT:
      return checked(t, Opcode::SubChecked, x, y);
    case NB_MULTIPLY:
      return checked(t, Opcode::MulChecked, x, y);
    case NB_POWER:
      t.check(equal(y, 2));
      return checked(t, Opcode::MulChecked, x, x);
    case NB_AND:
      return x & y;
    case NB_OR:
      return x | y;
    case NB_XOR:
      return t.op(Opcode::Xor, x, y);
    case NB_LSHIFT:
      t.check(both(below(y, kBits), equal(t.op(Opcode::Sar, x << y, y), x)));
      return x << y;
    case NB_RSHIFT:
      t.check(below(y, kBits));
      return t.op(Opcode::Sar, x, y);
    default:
      return divide(t, operation == NB_REMAINDER ? Opcode::FloorMod : Opcode::FloorDiv, x, y);
  }
}

Plan planArithmetic(Tracelet& t, Signature kinds) {
  const int operation = t.i().arg % NB_INPLACE_ADD;
  const bool hasFloat = kinds[0] == Kind::Float || kinds[1] == Kind::Float;
  const bool isBitwise = operation == NB_AND || operation == NB_OR || operation == NB_XOR;
  if (operation == NB_MATRIX_MULTIPLY ||
      (hasFloat && (isBitwise || operation == NB_LSHIFT || operation == NB_RSHIFT))) {
    return nullptr;
  }
  return [=, &t] {
    const Operand left = t.operand(0);
    const Operand right = t.operand(1);
    if (hasFloat || operation == NB_TRUE_DIVIDE) {
      const Val x = t.toFloat(left, kinds[0]);
      t.finish({t.newFloat(floatResult(t, operation, x, t.toFloat(right, kinds[1])))});
    } else {
      const Val x = t.toInt(left, kinds[0]);
      const Val y = t.toInt(right, kinds[1]);
      if (operation == NB_REMAINDER && kinds[0] == Kind::Int) {
        finishIfOwnRemainder(t, left, x, y);
      }
      const Val result = intResult(t, operation, x, y);
      const bool isBool = isBitwise && kinds[0] == Kind::Bool && kinds[1] == Kind::Bool;
      t.finish({isBool ? t.ofBool(equal(result, 1)) : t.newInt(result)});
    }
  };
}

void translateUnary(Tracelet& t) {
  const bool isNegation = t.i().opcode == UNARY_NEGATIVE;
  const auto plan = [&](Signature kinds) -> Plan {
    if (kinds[0] == Kind::Float && isNegation) {
      return [&t] { t.finish({t.newFloat(t.op(Opcode::FNeg, t.toFloat(t.operand(0))))}); };
    }
    if (kinds[0] == Kind::NumpyFloat && isNegation) {
      return [=, &t] {
        t.finish({newScalar(t, kinds[0], t.op(Opcode::FNeg, t.toFloat(t.operand(0), kinds[0])))});
      };
    }
    if (kinds[0] != Kind::Int) {
      return nullptr;
    }
    return [=, &t] {
      const Val x = t.toInt(t.operand(0));
      t.finish({t.newInt(isNegation ? checked(t, Opcode::SubChecked, t.integer(0), x)
                                    : t.op(Opcode::Xor, x, t.integer(-1)))});
    };
  };
  Cases(t).addSignatures(plan).emit();
}

Val relate(Tracelet& t, int relation, Val x, Val y, bool areFloats) {
  if (relation == Py_EQ || relation == Py_NE) {
    const Val areEqual = t.op(areFloats ? Opcode::FEq : Opcode::Eq, x, y);
    return relation == Py_EQ ? areEqual : !areEqual;
  }
  const bool orEqual = relation == Py_LE || relation == Py_GE;
  const Opcode opcode =
      areFloats ? (orEqual ? Opcode::FLe : Opcode::FLt) : (orEqual ? Opcode::Le : Opcode::Lt);
  return relation < Py_EQ ? t.op(opcode, x, y) : t.op(opcode, y, x);
}

Val checkFinite(Tracelet& t, Val number) {
  t.check(t.op(Opcode::FLe, t.op(Opcode::FAbs, number), t.number(DBL_MAX)));
  return number;
}

Val compareNumbers(Tracelet& t, int relation, const Operand& left, Kind leftKind,
                   const Operand& right, Kind rightKind) {
  const bool hasFloat = isFloat(leftKind) || isFloat(rightKind);
  const Val x = hasFloat ? t.toFloat(left, leftKind) : t.toInt(left, leftKind);
  const Val y = hasFloat ? t.toFloat(right, rightKind) : t.toInt(right, rightKind);
  return relate(t, relation, x, y, hasFloat);
}

}  // namespace tierup::python

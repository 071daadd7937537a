// Complex numbers. A real operand stays real, so that it adds no zero of its own.
#include "clients/python/runtime/numbers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

struct Parts {
  Val real;
  /// Nothing for a real number.
  std::optional<Val> imaginary;
};

Parts partsOf(Tracelet& t, const Operand& operand, Kind kind = Kind::Complex) {
  if (kind != Kind::Complex) {
    return {t.toFloat(operand, kind), std::nullopt};
  }
  const Val number = t.exact(operand, kind);
  return {t.load(kComplexReal, number), t.load(kComplexImaginary, number)};
}

/// `opcode` is FAdd or FSub.
Parts sumOf(Tracelet& t, Opcode opcode, const Parts& x, const Parts& y) {
  const Val real = t.op(opcode, x.real, y.real);
  if (x.imaginary) {
    return {real, y.imaginary ? t.op(opcode, *x.imaginary, *y.imaginary) : x.imaginary};
  }
  return {real, opcode == Opcode::FSub ? t.op(Opcode::FNeg, y.imaginary.value()) : y.imaginary};
}

Parts productOf(Tracelet& t, const Parts& x, const Parts& y) {
  const auto times = [&](Val a, Val b) { return t.op(Opcode::FMul, a, b); };
  if (!x.imaginary || !y.imaginary) {
    return {times(x.real, y.real),
            x.imaginary ? times(*x.imaginary, y.real) : times(y.imaginary.value(), x.real)};
  }
  const Val real = t.op(Opcode::FSub, times(x.real, y.real), times(*x.imaginary, *y.imaginary));
  // From a NaN, CPython may recover an infinity.
  t.check(t.op(Opcode::FEq, real, real));
  return {real, t.op(Opcode::FAdd, times(x.real, *y.imaginary), times(*x.imaginary, y.real))};
}

Parts resultOf(Tracelet& t, int operation, Signature kinds) {
  const Parts x = partsOf(t, t.operand(0), kinds[0]);
  if (operation == NB_POWER) {
    t.check(equal(t.toInt(t.operand(1)), 2));
    const Parts square = productOf(t, {t.number(1), t.number(0)}, productOf(t, x, x));
    return {checkFinite(t, square.real), checkFinite(t, square.imaginary.value())};
  }
  const Parts y = partsOf(t, t.operand(1), kinds[1]);
  if (operation == NB_TRUE_DIVIDE) {
    return {floatResult(t, operation, x.real, y.real),
            t.op(Opcode::FDiv, x.imaginary.value(), y.real)};
  }
  return operation == NB_MULTIPLY
             ? productOf(t, x, y)
             : sumOf(t, operation == NB_ADD ? Opcode::FAdd : Opcode::FSub, x, y);
}

}  // namespace

Operand newComplex(Tracelet& t, Val real, Val imaginary) {
  const Val number = t.allocate(Helper::NewComplex, &PyComplex_Type);
  t.store(kComplexReal, number, real);
  t.store(kComplexImaginary, number, imaginary);
  return t.owned(number);
}

Plan planComplexArithmetic(Tracelet& t, Signature kinds) {
  const int operation = t.i().arg % NB_INPLACE_ADD;
  const auto isOperand = [](Kind kind) { return kind == Kind::Complex || isNumber(kind); };
  const bool isDone = operation == NB_ADD || operation == NB_SUBTRACT || operation == NB_MULTIPLY ||
                      (operation == NB_TRUE_DIVIDE && kinds[1] != Kind::Complex) ||
                      (operation == NB_POWER && kinds[1] == Kind::Int);
  if (!isDone || !isOperand(kinds[0]) || !isOperand(kinds[1])) {
    return nullptr;
  }
  return [=, &t] {
    const Parts result = resultOf(t, operation, kinds);
    t.finish({newComplex(t, result.real, result.imaginary.value())});
  };
}

Plan planComplexPart(Tracelet& t, PyObject* name) {
  const bool isReal = textOf(name) == "real";
  if ((!isReal && textOf(name) != "imag") || t.i().produced != 1) {
    return nullptr;
  }
  return [=, &t] {
    const Val number = t.exact(t.operand(0), Kind::Complex);
    t.finish({t.newFloat(t.load(isReal ? kComplexReal : kComplexImaginary, number))});
  };
}

Operand magnitudeOf(Tracelet& t, const Operand& operand) {
  const Parts x = partsOf(t, operand);
  const Val function = t.integer(Emitter::raw(MathFunction::Hypotenuse));
  return t.newFloat(
      checkFinite(t, t.call(Helper::ApplyMath, {function, x.real, x.imaginary.value()})));
}

}  // namespace tierup::python

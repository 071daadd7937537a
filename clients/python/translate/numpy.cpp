// numpy's numbers, with its types for results. What would overflow or warn is left to numpy.
#include <cfloat>

#include "clients/python/profile/arrays.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

bool isOperand(Kind kind) { return isIndex(kind) || isFloat(kind); }

/// Python's own int takes the other's type. Other where numpy would widen both.
Kind commonKindOf(Kind left, Kind right) {
  if (isFloat(left) || isFloat(right)) {
    return Kind::NumpyFloat;
  }
  const bool keepsGreater = left == right || left == Kind::Int || right == Kind::Int ||
                            std::max(left, right) == Kind::NumpyInt64;
  return keepsGreater ? std::max(left, right) : Kind::Other;
}

Val operateOnFloats(Tracelet& t, int operation, Val x, Val y) {
  const Val result = checkFinite(t, floatResult(t, operation, x, y));
  if (operation == NB_MULTIPLY || operation == NB_TRUE_DIVIDE) {
    // The program may have asked to hear of underflow.
    const Val hasZero =
        either(t.op(Opcode::FEq, x, t.number(0)), t.op(Opcode::FEq, y, t.number(0)));
    t.check(either(t.op(Opcode::FLt, t.number(DBL_MIN), t.op(Opcode::FAbs, result)), hasZero));
  }
  return result;
}

}  // namespace

Field scalarValueOf(Kind kind) {
  return {itemOfScalar(kind).width, memory::kConstant, sizeof(PyObject)};
}

Operand newScalar(Tracelet& t, Kind kind, Val number) {
  PyTypeObject* type = typeOf(kind);
  if (kind != Kind::NumpyBool) {
    const Val scalar = t.allocate(Helper::NewScalar, type, {t.addressOf(type)});
    t.store(scalarValueOf(kind), scalar, number);
    return t.owned(scalar);
  }
  const auto named = [&](std::string_view name) {
    PyObject* found = memberOf(memberOf(PyImport_GetModuleDict(), "numpy"), name);
    const bool isThere = found != nullptr && Py_IS_TYPE(found, type) &&
                         (*as<char>(found + 1) != 0) == (name == "True_");
    t.check(t.boolean(isThere));
    return t.addressOf(isThere ? found : Py_None);
  };
  const Val isTrue = !equal(number, 0);
  const Val scalar = t.select(isTrue, named("True_"), named("False_"));
  t.known(field::kBuiltinType, scalar, t.addressOf(type));
  t.known(field::kObjectType, scalar, t.addressOf(type));
  t.known(scalarValueOf(kind), scalar, t.select(isTrue, t.integer(1), t.integer(0)));
  return t.retained(scalar);
}

Plan planNumpyArithmetic(Tracelet& t, Signature kinds) {
  const int operation = t.i().arg % NB_INPLACE_ADD;
  const Kind kind =
      isOperand(kinds[0]) && isOperand(kinds[1]) ? commonKindOf(kinds[0], kinds[1]) : Kind::Other;
  const bool isForFloats = operation == NB_ADD || operation == NB_SUBTRACT ||
                           operation == NB_MULTIPLY || operation == NB_TRUE_DIVIDE;
  if (kind == Kind::Other || operation == NB_MATRIX_MULTIPLY || operation == NB_POWER ||
      (kind == Kind::NumpyFloat && !isForFloats)) {
    return nullptr;
  }
  return [=, &t] {
    const ArrayItem& item = itemOfScalar(kind);
    const auto whole = [&](int n) {
      const Val number = t.toInt(t.operand(n), kinds[n]);
      return kinds[n] == Kind::Int ? checkRange(t, number, item) : number;
    };
    if (kind != Kind::NumpyFloat) {
      const Val x = whole(0);
      const Val y = whole(1);
      if (operation == NB_LSHIFT || operation == NB_RSHIFT) {
        t.check(below(y, 8 << item.logSize));
      }
      if (operation != NB_TRUE_DIVIDE) {
        return t.finish({newScalar(t, kind, checkRange(t, intResult(t, operation, x, y), item))});
      }
    }
    const Val x = t.toFloat(t.operand(0), kinds[0]);
    const Val result = operateOnFloats(t, operation, x, t.toFloat(t.operand(1), kinds[1]));
    t.finish({newScalar(t, Kind::NumpyFloat, result)});
  };
}

Plan planNumpyComparison(Tracelet& t, Signature kinds) {
  if (!isOperand(kinds[0]) || !isOperand(kinds[1])) {
    return nullptr;
  }
  return [=, &t] {
    const Val truth =
        compareNumbers(t, t.i().arg >> 5, t.operand(0), kinds[0], t.operand(1), kinds[1]);
    const bool isTested = (t.i().arg & 16) != 0;
    t.finish({isTested
                  ? t.ofBool(truth)
                  : newScalar(t, Kind::NumpyBool, t.select(truth, t.integer(1), t.integer(0)))});
  };
}

}  // namespace tierup::python

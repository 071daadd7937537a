// Arithmetic, comparisons, truth, and the methods that operators call.
#include <array>
#include <cfloat>

#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/keys.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

/// An int that a float holds exactly.
Val toExactFloat(Tracelet& t, const Operand& operand, Kind kind) {
  if (kind == Kind::Float) {
    return t.toFloat(operand);
  }
  constexpr int64_t kLargest = int64_t{1} << 53;
  const Val number = t.toInt(operand, kind);
  t.check(below(number + kLargest, (2 * kLargest) + 1));
  return t.op(Opcode::IntToFloat, number);
}

Val nonzero(Tracelet& t, Val number) {
  t.check(!t.op(Opcode::FEq, number, t.number(0)));
  return number;
}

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
      return t.op(Opcode::AddChecked, x, y);
    case NB_SUBTRACT:
      return t.op(Opcode::SubChecked, x, y);
    case NB_MULTIPLY:
      return t.op(Opcode::MulChecked, x, y);
    case NB_POWER:
      t.check(equal(y, 2));
      return t.op(Opcode::MulChecked, x, x);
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
      t.check(!equal(y, 0));
      if (operation == NB_FLOOR_DIVIDE) {
        t.check(either(!equal(y, -1), !equal(x, INT64_MIN)));
      }
      return t.op(operation == NB_REMAINDER ? Opcode::FloorMod : Opcode::FloorDiv, x, y);
  }
}

Plan planArithmetic(Tracelet& t, int operation, Kind leftKind, Kind rightKind) {
  const bool hasFloat = leftKind == Kind::Float || rightKind == Kind::Float;
  const bool isBitwise = operation == NB_AND || operation == NB_OR || operation == NB_XOR;
  if (operation == NB_MATRIX_MULTIPLY ||
      (hasFloat && (isBitwise || operation == NB_LSHIFT || operation == NB_RSHIFT))) {
    return nullptr;
  }
  // Overflow is an exit, so it must be rare.
  const bool mayOverflow = operation == NB_ADD || operation == NB_SUBTRACT ||
                           operation == NB_MULTIPLY || operation == NB_POWER;
  if (!hasFloat && mayOverflow && (t.profile().results & bitOf(Kind::Other)) != 0) {
    return nullptr;
  }
  return [=, &t] {
    const Operand left = t.operand(0);
    const Operand right = t.operand(1);
    if (!hasFloat && operation == NB_TRUE_DIVIDE) {
      const Val x = toExactFloat(t, left, leftKind);
      t.finish({t.ofFloat(floatResult(t, operation, x, toExactFloat(t, right, rightKind)))});
    } else if (hasFloat) {
      const Val x = t.toFloat(left, leftKind);
      t.finish({t.ofFloat(floatResult(t, operation, x, t.toFloat(right, rightKind)))});
    } else {
      const Val x = t.toInt(left, leftKind);
      // Dividing by a constant is worth code of its own for each value.
      const bool isLiteral =
          right.number && (operation == NB_REMAINDER || operation == NB_FLOOR_DIVIDE);
      const Val result =
          intResult(t, operation, x,
                    isLiteral ? t.integer(intOf(right.constant)) : t.toInt(right, rightKind));
      const bool isBool = isBitwise && leftKind == Kind::Bool && rightKind == Kind::Bool;
      t.finish({isBool ? t.ofBool(equal(result, 1)) : t.ofInt(result)});
    }
  };
}

Plan planBinary(Tracelet& t, Signature kinds) {
  const int operation = t.i().arg % NB_INPLACE_ADD;
  if (isNumber(kinds[0]) && isNumber(kinds[1])) {
    return planArithmetic(t, operation, kinds[0], kinds[1]);
  }
  const Kind kind = kinds[0];
  const bool isSequence = kind == Kind::Str || kind == Kind::Tuple || kind == Kind::Bytes ||
                          (kind == Kind::List && t.i().arg < NB_INPLACE_ADD);
  // The executor can grow a local's string in place.
  const bool mayGrow = t.saw(kSeenGrowth);
  const bool repeats = operation == NB_MULTIPLY && kinds[1] == Kind::Int;
  if (!isSequence || !(repeats || (operation == NB_ADD && kinds[1] == kind && !mayGrow))) {
    return nullptr;
  }
  return [=, &t] {
    const Val left = t.exact(t.operand(0), kind);
    const Val result =
        t.made(repeats ? t.call(Helper::Repeat, {left, t.toInt(t.operand(1))})
                       : t.call(Helper::Concatenate, {left, t.exact(t.operand(1), kind)}));
    t.known(kBuiltinType, result, t.addressOf(typeOf(kind)));
    t.finish({t.ofObject(result)});
  };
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

Plan planComparison(Tracelet& t, Signature kinds) {
  const int relation = t.i().arg >> 5;
  const bool isEquality = relation == Py_EQ || relation == Py_NE;
  if (isNumber(kinds[0]) && isNumber(kinds[1])) {
    return [=, &t] {
      t.finish(
          {t.ofBool(compareNumbers(t, relation, t.operand(0), kinds[0], t.operand(1), kinds[1]))});
    };
  }
  if (kinds[0] == Kind::Str && kinds[1] == Kind::Str) {
    return [=, &t] {
      const Val x = t.exact(t.operand(0), Kind::Str);
      if (const std::string_view text = textOf(t.operand(1).constant);
          text.size() == 1 && PyUnicode_CheckExact(t.operand(1).constant)) {
        t.leaveIf(isAsciiCharacter(t, x), Likelihood::Usual, [&] {
          t.finish({t.ofBool(
              relate(t, relation, t.load(kAsciiCharacter, x), t.integer(text[0]), false))});
          t.goTo(t.pc() + 1);
        });
        t.at({t.pc()});
      }
      const Val y = t.exact(t.operand(1), Kind::Str);
      const Val order =
          isEquality ? t.select(t.call(Helper::StringsEqual, {x, y}), t.integer(0), t.integer(1))
                     : t.call(Helper::CompareStrings, {x, y});
      t.finish({t.ofBool(relate(t, relation, order, t.integer(0), false))});
    };
  }
  if ((relation == Py_LT || relation == Py_GT) && kinds[0] == Kind::Tuple &&
      kinds[1] == Kind::Tuple && !t.saw(kSeenOutside)) {
    return [=, &t] {
      const Val x = t.exact(t.operand(relation == Py_LT ? 0 : 1), Kind::Tuple);
      const Val y = t.exact(t.operand(relation == Py_LT ? 1 : 0), Kind::Tuple);
      const Val answer = t.call(Helper::PlainLess, {x, y});
      t.check(!equal(answer, kCannot));
      t.finish({t.ofBool(equal(answer, 1))});
    };
  }
  if (!isEquality || t.saw(kSeenOutside)) {
    return nullptr;
  }
  return [=, &t] {
    const Val answer = t.call(Helper::PlainEquals, {t.operand(0).value, t.operand(1).value});
    t.check(!less(answer, 0));
    t.finish({t.ofBool(relate(t, relation, answer, t.integer(1), false))});
  };
}

/// The name of the method that the instruction calls on its left operand.
PyObject* methodName(const Instruction& i, bool isInPlace) {
  const std::array relations{&_Py_ID(__lt__), &_Py_ID(__le__), &_Py_ID(__eq__),
                             &_Py_ID(__ne__), &_Py_ID(__gt__), &_Py_ID(__ge__)};
  // In the order of BINARY_OP's argument. `**` has another message for its errors.
  const std::array<PyObject*, NB_SUBSCR + 1> operations{&_Py_ID(__add__),
                                                        &_Py_ID(__and__),
                                                        &_Py_ID(__floordiv__),
                                                        &_Py_ID(__lshift__),
                                                        &_Py_ID(__matmul__),
                                                        &_Py_ID(__mul__),
                                                        &_Py_ID(__mod__),
                                                        &_Py_ID(__or__),
                                                        nullptr,
                                                        &_Py_ID(__rshift__),
                                                        &_Py_ID(__sub__),
                                                        &_Py_ID(__truediv__),
                                                        &_Py_ID(__xor__),
                                                        &_Py_ID(__iadd__),
                                                        &_Py_ID(__iand__),
                                                        &_Py_ID(__ifloordiv__),
                                                        &_Py_ID(__ilshift__),
                                                        &_Py_ID(__imatmul__),
                                                        &_Py_ID(__imul__),
                                                        &_Py_ID(__imod__),
                                                        &_Py_ID(__ior__),
                                                        nullptr,
                                                        &_Py_ID(__irshift__),
                                                        &_Py_ID(__isub__),
                                                        &_Py_ID(__itruediv__),
                                                        &_Py_ID(__ixor__),
                                                        &_Py_ID(__getitem__)};
  if (i.opcode == BINARY_OP) {
    return operations[isInPlace || i.arg == NB_SUBSCR ? i.arg : i.arg % NB_INPLACE_ADD];
  }
  return i.opcode == COMPARE_OP ? relations[i.arg >> 5] : &_Py_ID(__setitem__);
}

/// An operator's Python method. If it declines, the error is all that is left, or a comparison's
/// reflection: the right side is a plain number or of the same class, and the class is not a
/// built-in sequence or number.
Plan planHandler(Tracelet& t, PyTypeObject* type) {
  const Instruction& i = t.i();
  const bool isStore = i.opcode == STORE_SUBSCR;
  const bool isSubscript = isStore || (i.opcode == BINARY_OP && i.arg == NB_SUBSCR);
  PyObject* name = methodName(i, false);
  if (name == nullptr ||
      (name != methodName(i, true) && _PyType_Lookup(type, methodName(i, true)) != nullptr) ||
      (!isSubscript && !shapeOf(type).isPlain)) {
    return nullptr;
  }
  PyObject* method = _PyType_Lookup(type, name);
  for (const Kind kind : {Kind::List, Kind::Tuple, Kind::Dict}) {
    if (isSubscript && method != nullptr && method == _PyType_Lookup(typeOf(kind), name) &&
        PyType_IsSubtype(type, typeOf(kind)) != 0) {
      Signature kinds;
      kinds.set(0, kind);
      kinds.set(1, Kind::Int);
      return isStore ? planStoreSubscript(t, kinds, type) : planSubscript(t, kinds, type);
    }
  }
  Function* callee = handlerOf(method, i.consumed);
  if (callee == nullptr) {
    return nullptr;
  }
  return [=, &t] {
    std::vector<Operand> operands = t.operands();
    if (isStore) {
      std::ranges::rotate(operands, operands.begin() + 1);
    }
    const Val left = t.instanceOf(operands[0], type);
    if (!isSubscript) {
      const Label plain = t.newLabel();
      t.jumpIf(!t.isType(operands[1].value, kObject), plain);
      const Val other = t.load(kObjectType, t.unbox(operands[1].value));
      t.jumpIf(equal(other, t.load(kObjectType, left)), plain);
      t.check(either(equal(other, t.addressOf(&PyFloat_Type)),
                     equal(other, t.addressOf(&PyLong_Type))));
      t.place(plain);
    }
    const Operand function = t.constant(method);
    checkFunction(t, function, *callee);
    for (const Operand& operand : isSubscript ? std::vector<Operand>() : operands) {
      t.retained(operand);
    }
    invoke(t, *callee, t.retained(function), operands, isSubscript ? 0 : 2);
  };
}

}  // namespace

Val checkFinite(Tracelet& t, Val number) {
  t.check(t.op(Opcode::FLe, t.op(Opcode::FAbs, number), t.number(DBL_MAX)));
  return number;
}

Val compareNumbers(Tracelet& t, int relation, const Operand& left, Kind leftKind,
                   const Operand& right, Kind rightKind) {
  const bool hasFloat = leftKind == Kind::Float || rightKind == Kind::Float;
  const Val x = hasFloat ? toExactFloat(t, left, leftKind) : t.toInt(left, leftKind);
  const Val y = hasFloat ? toExactFloat(t, right, rightKind) : t.toInt(right, rightKind);
  return relate(t, relation, x, y, hasFloat);
}

bool translateOperator(Tracelet& t) {
  const Instruction& i = t.i();
  const bool isSubscript = i.opcode == BINARY_OP && i.arg == NB_SUBSCR;
  // Only a dictionary's lookup goes outside for what its translation cannot do.
  const bool mayMiss = t.saw(kSeenOutside) && Signature{t.profile().types.keys[0]}[0] == Kind::Dict;
  // Errors, big ints and most powers of ints are left to the executor.
  const uint32_t hardResults =
      bitOf(Kind::Other) | (i.arg % NB_INPLACE_ADD == NB_POWER ? bitOf(Kind::Int) : 0);
  const bool hasTrouble = t.saw(kSeenRaise) || (isSubscript || i.opcode == STORE_SUBSCR
                                                    ? mayMiss
                                                    : (t.profile().results & hardResults) != 0);
  if (dispatchOnSignatures(t, hasTrouble, [&](Signature kinds) {
        if (i.opcode == BINARY_OP) {
          return isSubscript ? planSubscript(t, kinds) : planBinary(t, kinds);
        }
        return i.opcode == COMPARE_OP ? planComparison(t, kinds) : planStoreSubscript(t, kinds);
      })) {
    return true;
  }
  tierup_distribution classes = t.profile().targets;
  classes.other += t.saw(kSeenOutside) && (isSubscript || i.opcode == STORE_SUBSCR) ? 1 : 0;
  for (int entry = 0; entry < TIERUP_DISTRIBUTION_SIZE; ++entry) {
    classes.other += t.profile().types.counts[entry] != 0 &&
                             Signature{t.profile().types.keys[entry]}[0] != Kind::Other
                         ? 1
                         : 0;
  }
  return dispatchOnTargets(
      t, classes, [&](Target target) { return planHandler(t, jit().classes().find(target.id)); });
}

bool translateUnary(Tracelet& t) {
  const bool isNegation = t.i().opcode == UNARY_NEGATIVE;
  return dispatchOnSignatures(t, false, [&](Signature kinds) -> Plan {
    if (kinds[0] == Kind::Float && isNegation) {
      return [&t] { t.finish({t.ofFloat(t.op(Opcode::FNeg, t.toFloat(t.operand(0))))}); };
    }
    if (kinds[0] != Kind::Int) {
      return nullptr;
    }
    return [=, &t] {
      const Val x = t.toInt(t.operand(0));
      t.finish({t.ofInt(isNegation ? t.op(Opcode::SubChecked, t.integer(0), x)
                                   : t.op(Opcode::Xor, x, t.integer(-1)))});
    };
  });
}

bool translateTruth(Tracelet& t) {
  if (t.operand(0).isBool) {
    return true;
  }
  return dispatchOnTargets(t, t.profile().targets, [&](Target target) -> Plan {
    PyTypeObject* type = jit().classes().find(target.id);
    Kind kind = Kind::Bytes;
    while (kind != Kind::Other && typeOf(kind) != type) {
      kind = static_cast<Kind>(static_cast<int>(kind) - 1);
    }
    if (kind == Kind::Other && hasTruthHandler(type) && !isDeque(type)) {
      return nullptr;
    }
    return [=, &t] {
      const Operand value = t.operand(0);
      Val truth = t.boolean(kind == Kind::Other);
      if (kind == Kind::Float) {
        truth = !t.op(Opcode::FEq, t.toFloat(value), t.number(0));
      } else if (isNumber(kind)) {
        truth = !equal(t.toInt(value, kind), 0);
      } else if (kind == Kind::None) {
        t.choose(t.is(value, Py_None));
      } else if (kind == Kind::Other) {
        const Val object = t.instanceOf(value, type);
        truth = isDeque(type) ? !equal(t.load(kListSize, object), 0) : truth;
      } else {
        truth = !equal(lengthOf(t, t.exact(value, kind), kind), 0);
      }
      t.finish({t.ofBool(truth)});
    };
  });
}

void translateIdentity(Tracelet& t) {
  const Operand left = t.operand(0);
  const Operand right = t.operand(1);
  const Variable same = t.newVariable(Rep::Bool);
  if (right.constant != nullptr && !PyLong_CheckExact(right.constant) &&
      !PyFloat_CheckExact(right.constant)) {
    t.write(same, t.is(left, right.constant));
  } else {
    t.write(same, equal(t.unbox(left.value), t.unbox(right.value)));
    t.when(!both(t.isType(left.value, kObject), t.isType(right.value, kObject)), Likelihood::Rare,
           [&] { t.write(same, t.call(Helper::IsIdentical, {left.value, right.value})); });
  }
  t.finish({t.ofBool(t.i().arg != 0 ? !t.read(same) : t.read(same))});
}

}  // namespace tierup::python

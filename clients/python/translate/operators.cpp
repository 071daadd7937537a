// Which code an operator runs, comparisons, and truth.
#include "clients/python/runtime/operators.h"

#include "clients/python/profile/arrays.h"
#include "clients/python/runtime/keys.h"
#include "clients/python/runtime/shapes.h"
#include "clients/python/translate/handlers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

bool isSubscript(const Instruction& i) {
  return i.opcode == STORE_SUBSCR || (i.opcode == BINARY_OP && i.arg == NB_SUBSCR);
}

Plan planBinary(Tracelet& t, Signature kinds) {
  if (isNumber(kinds[0]) && isNumber(kinds[1])) {
    return planArithmetic(t, kinds);
  }
  const int operation = t.i().arg % NB_INPLACE_ADD;
  const Kind kind = kinds[0];
  if (kind == Kind::Str && operation == NB_REMAINDER) {
    return planInterpolation(t, kinds[1]);
  }
  if (kind == Kind::Complex || kinds[1] == Kind::Complex) {
    return planComplexArithmetic(t, kinds);
  }
  if (isNumpyNumber(kind) || isNumpyNumber(kinds[1])) {
    return planNumpyArithmetic(t, kinds);
  }
  const bool isSequence = isSliceable(kind) && (kind != Kind::List || t.i().arg < NB_INPLACE_ADD);
  // The generic translation can grow a local's string in place.
  const bool mayGrow = kind == Kind::Str && t.function.bytecode.localAssignedAfter(t.pc()) >= 0;
  const bool repeats = operation == NB_MULTIPLY && kinds[1] == Kind::Int;
  if (!isSequence || !(repeats || (operation == NB_ADD && kinds[1] == kind && !mayGrow))) {
    return nullptr;
  }
  return [=, &t] {
    const Val left = t.exact(t.operand(0), kind);
    const Val result =
        t.nonNull(repeats ? t.call(Helper::Repeat, {left, t.toInt(t.operand(1))})
                          : t.call(Helper::Concatenate, {left, t.exact(t.operand(1), kind)}));
    t.known(kBuiltinType, result, t.addressOf(typeOf(kind)));
    t.finish({t.owned(result)});
  };
}

void compareStrings(Tracelet& t, int relation) {
  const Val x = t.exact(t.operand(0), Kind::Str);
  const Val y = t.exact(t.operand(1), Kind::Str);
  if (textOf(t.operand(1).constant).size() == 1) {
    t.leaveIf(isAsciiCharacter(t, x), Likelihood::Usual, [&] {
      t.finish(
          {t.ofBool(relate(t, relation, t.load(kAsciiCharacter, x), t.load(kAsciiCharacter, y)))});
    });
  }
  const Val order = relation == Py_EQ || relation == Py_NE
                        ? t.select(t.call(Helper::StringsEqual, {x, y}), t.integer(0), t.integer(1))
                        : t.call(Helper::CompareStrings, {x, y});
  t.finish({t.ofBool(relate(t, relation, order, t.integer(0)))});
}

Plan planComparison(Tracelet& t, Signature kinds) {
  const int relation = t.i().arg >> 5;
  if (isNumber(kinds[0]) && isNumber(kinds[1])) {
    return [=, &t] {
      t.finish(
          {t.ofBool(compareNumbers(t, relation, t.operand(0), kinds[0], t.operand(1), kinds[1]))});
    };
  }
  if (isNumpyNumber(kinds[0]) || isNumpyNumber(kinds[1])) {
    return planNumpyComparison(t, kinds);
  }
  if (kinds[0] == Kind::Str && kinds[1] == Kind::Str) {
    return [=, &t] { compareStrings(t, relation); };
  }
  return nullptr;
}

/// `==` or `!=` between any plain keys.
void compareKeys(Tracelet& t) {
  const Val answer = t.call(Helper::PlainEquals,
                            {t.pointerOf(t.operand(0)), t.pointerOf(t.operand(1)), t.integer(0)});
  t.check(!equal(answer, kCannot));
  t.finish({t.ofBool(relate(t, t.i().arg >> 5, answer, t.integer(1)))});
}

/// For a subclass that indexes as its built-in base does.
Plan planInheritedSubscript(Tracelet& t, PyTypeObject* type, PyObject* name) {
  const Kind kind = inheritedKindOf(type, name);
  Signature kinds;
  kinds.set(0, kind);
  kinds.set(1, kind == Kind::Dict ? Kind::Other : Kind::Int);
  return t.i().opcode == STORE_SUBSCR ? planStoreSubscript(t, kinds, type)
                                      : planSubscript(t, kinds, type);
}

/// Checks that the right operand has no method that could go before the left one's, or after it
/// with any effect but a comparison's: it is a plain number, of the same class, or in a comparison
/// of any built-in type.
void checkPlainRight(Tracelet& t, Val left, const Operand& right) {
  const Label plain = t.newLabel();
  const tierup_distribution& seen = t.profile().types;
  for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    if (const Kind kind = Signature{seen.keys[n]}[1]; kind == Kind::Int || kind == Kind::Float) {
      const BoxKind box = kind == Kind::Int ? BoxKind::Int : BoxKind::Float;
      t.jumpIf(t.emit(Opcode::IsBox, {Emitter::raw(box)}, {t.pointerOf(right)}), plain);
    } else if (kind != Kind::Other && t.i().opcode == COMPARE_OP) {
      t.jumpIf(equal(t.load(kBuiltinType, t.pointerOf(right)), t.addressOf(typeOf(kind))), plain);
    }
  }
  t.check(equal(t.load(kObjectType, t.pointerOf(right)), t.load(kObjectType, left)));
  t.place(plain);
}

/// The interpreter moves its operands into a `__getitem__` that takes just those.
Plan planGetItem(Tracelet& t, PyTypeObject* type, PyObject* method) {
  Function* callee = calleeTaking(method, 2);
  if (callee == nullptr) {
    return nullptr;
  }
  return [=, &t] {
    t.instanceOf(t.operand(0), type);
    checkFunction(t, t.constantPointer(method), *callee);
    invoke(t, *callee, t.constant(method), t.operands(), 0);
  };
}

void finishOperator(Tracelet& t, const Operand& result) {
  if (t.i().opcode == STORE_SUBSCR) {
    return finishStore(t, result);
  }
  if (t.i().opcode == COMPARE_OP) {
    t.guard(either(t.is(result, Py_True), t.is(result, Py_False)));
    return t.finish({t.ofBool(t.is(result, Py_True))});
  }
  t.guard(!t.is(result, Py_NotImplemented));
  t.finish({result});
}

Plan planMethod(Tracelet& t, PyTypeObject* type) {
  const Instruction& i = t.i();
  if (isSubscript(i) && isArrayClass(type)) {
    return planArrayItem(t, type);
  }
  PyObject* name = methodNameOf(i, false);
  if (name == nullptr || (!isSubscript(i) && !shapeOf(type).isPlain) ||
      (name != methodNameOf(i, true) && _PyType_Lookup(type, methodNameOf(i, true)) != nullptr)) {
    return nullptr;
  }
  PyObject* method = _PyType_Lookup(type, name);
  if (isSubscript(i) && (method == nullptr || !PyFunction_Check(method))) {
    return planInheritedSubscript(t, type, name);
  }
  if (isSubscript(i) && i.opcode == BINARY_OP) {
    return planGetItem(t, type, method);
  }
  const MethodCall call = planMethodCall(t, method, i.consumed);
  if (!call) {
    return nullptr;
  }
  return [=, &t] {
    Operands arguments = t.operands();
    if (i.opcode == STORE_SUBSCR) {
      std::ranges::rotate(arguments, arguments.begin() + 1);
    }
    const Val left = t.instanceOf(arguments[0], type);
    if (!isSubscript(i)) {
      checkPlainRight(t, left, arguments[1]);
    }
    finishOperator(t, call(arguments));
  };
}

/// The method of the right operand, where the left one is a number.
Plan planReflectedMethod(Tracelet& t, PyTypeObject* type, Kind kind) {
  const MethodCall call = shapeOf(type).isPlain
                              ? planMethodCall(t, _PyType_Lookup(type, reflectedNameOf(t.i())), 2)
                              : nullptr;
  if (!call) {
    return nullptr;
  }
  return [=, &t] {
    kind == Kind::Float ? t.toFloat(t.operand(0)) : t.toInt(t.operand(0), kind);
    t.instanceOf(t.operand(1), type);
    finishOperator(t, call({t.operand(1), t.operand(0)}));
  };
}

}  // namespace

void translateOperator(Tracelet& t) {
  const Instruction& i = t.i();
  const bool isEquality = i.opcode == COMPARE_OP && (i.arg >> 5 == Py_EQ || i.arg >> 5 == Py_NE);
  const bool comparesKeys = isEquality && !t.saw(kSeenHardCase);
  const tierup_distribution& seen = t.profile().types;
  Cases cases(t);
  if (i.opcode == BINARY_OP && isSubscript(i) && seen.counts[1] == 0 &&
      planMissIn(t, Signature{seen.keys[0]}[0])) {
    cases.expectMisses();
  }
  if (const Plan plan = planWideArithmetic(t)) {
    return plan();
  }
  double keyCount = comparesKeys ? seen.other : 0;
  cases.addUnknown(comparesKeys ? 0 : seen.other);
  // The targets are the classes of the left operand, or of the right one after a number.
  std::optional<Kind> reflectedAfter;
  bool hasLeftMethod = false;
  for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    const Signature kinds{seen.keys[n]};
    Plan plan;
    if (i.opcode == BINARY_OP) {
      plan = isSubscript(i) ? planSubscript(t, kinds) : planBinary(t, kinds);
    } else {
      plan = i.opcode == COMPARE_OP ? planComparison(t, kinds) : planStoreSubscript(t, kinds);
    }
    if (!plan && comparesKeys) {
      keyCount += seen.counts[n];
    } else if (kinds[0] == Kind::Other) {
      hasLeftMethod = true;
    } else if (i.opcode == BINARY_OP && !isSubscript(i) && isNumber(kinds[0]) &&
               kinds[1] == Kind::Other && !reflectedAfter && reflectedNameOf(i) != nullptr) {
      reflectedAfter = kinds[0];
    } else {
      cases.add(plan, seen.counts[n], isNumber(kinds[0]));
    }
  }
  if (keyCount > 0) {
    cases.add([&] { compareKeys(t); }, keyCount);
  } else {
    cases.addUnknown(hasLeftMethod && reflectedAfter ? 1 : 0);
    cases.addClasses([&](PyTypeObject* type) {
      return reflectedAfter && !hasLeftMethod ? planReflectedMethod(t, type, *reflectedAfter)
                                              : planMethod(t, type);
    });
  }
  cases.emit();
}

std::function<Val(const Operand&)> planTruth(Tracelet& t, PyTypeObject* type) {
  const Kind kind = kindOfInstances(type);
  const Kind lengthKind =
      _PyType_Lookup(type, &_Py_ID(__bool__)) == nullptr ? lengthKindOf(type) : Kind::Other;
  const bool isNumeric = isNumber(kind) || isNumpyNumber(kind);
  if (!isNumeric && kind != Kind::None && lengthKind == Kind::Other && hasTruthHandler(type)) {
    return nullptr;
  }
  return [=, &t](const Operand& value) {
    if (isFloat(kind)) {
      return !t.op(Opcode::FEq, t.toFloat(value, kind), t.number(0));
    }
    if (isNumeric) {
      return !equal(t.toInt(value, kind), 0);
    }
    if (kind == Kind::None) {
      t.choose(t.is(value, Py_None));
      return t.boolean(false);
    }
    const Val object = t.instanceOf(value, type);
    return lengthKind != Kind::Other ? !equal(lengthOf(t, object, lengthKind), 0) : t.boolean(true);
  };
}

void translateTruth(Tracelet& t) {
  if (t.operand(0).isBool) {
    return;
  }
  const auto plan = [&](PyTypeObject* type) -> Plan {
    const auto truthOf = planTruth(t, type);
    if (!truthOf) {
      return planTruthMethod(t, type);
    }
    return [=, &t] {
      const Operand truth = t.ofBool(truthOf(t.operand(0)));
      type == &PyBool_Type || type == Py_TYPE(Py_None) ? t.finish({truth}, {}) : t.finish({truth});
    };
  };
  Cases(t).addClasses(plan).emit();
}

}  // namespace tierup::python

// Which code an operator runs, comparisons, and truth.
#include "clients/python/runtime/operators.h"

#include "clients/python/profile/arrays.h"
#include "clients/python/runtime/keys.h"
#include "clients/python/runtime/shapes.h"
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
  for (const Kind kind : {Kind::List, Kind::Tuple, Kind::Dict}) {
    if (PyType_IsSubtype(type, typeOf(kind)) != 0 &&
        _PyType_Lookup(type, name) == _PyType_Lookup(typeOf(kind), name)) {
      Signature kinds;
      kinds.set(0, kind);
      kinds.set(1, kind == Kind::Dict ? Kind::Other : Kind::Int);
      return t.i().opcode == STORE_SUBSCR ? planStoreSubscript(t, kinds, type)
                                          : planSubscript(t, kinds, type);
    }
  }
  return nullptr;
}

/// Checks that the right operand has no method that could go before the left one's, or after it
/// with any effect but a comparison's: it is a plain number, or of the same class.
void checkPlainRight(Tracelet& t, Val left, const Operand& right) {
  const Label plain = t.newLabel();
  const tierup_distribution& seen = t.profile().types;
  for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    if (const Kind kind = Signature{seen.keys[n]}[1]; kind == Kind::Int || kind == Kind::Float) {
      const BoxKind box = kind == Kind::Int ? BoxKind::Int : BoxKind::Float;
      t.jumpIf(t.emit(Opcode::IsBox, {Emitter::raw(box)}, {t.pointerOf(right)}), plain);
    }
  }
  t.check(equal(t.load(kObjectType, t.pointerOf(right)), t.load(kObjectType, left)));
  t.place(plain);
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
  Function* callee = calleeTaking(method, i.consumed);
  if (callee == nullptr) {
    return isSubscript(i) && method != nullptr ? planInheritedSubscript(t, type, name) : nullptr;
  }
  return [=, &t] {
    Operands parameters = t.operands();
    if (i.opcode == STORE_SUBSCR) {
      std::ranges::rotate(parameters, parameters.begin() + 1);
    }
    const Val left = t.instanceOf(parameters[0], type);
    if (!isSubscript(i)) {
      checkPlainRight(t, left, parameters[1]);
    }
    checkFunction(t, t.constantPointer(method), *callee);
    // The interpreter moves the operands only into a `__getitem__`. Else C code calls the method.
    const bool moves = isSubscript(i) && i.opcode == BINARY_OP;
    for (Operand& parameter : std::span(parameters).first(moves ? 0 : parameters.size())) {
      parameter = t.retained(t.pointerOf(parameter));
    }
    invoke(t, *callee, t.constant(method), parameters, moves ? 0 : i.consumed);
  };
}

}  // namespace

void translateOperator(Tracelet& t) {
  const Instruction& i = t.i();
  const bool isEquality = i.opcode == COMPARE_OP && (i.arg >> 5 == Py_EQ || i.arg >> 5 == Py_NE);
  const bool comparesKeys = isEquality && !t.saw(kSeenHardCase);
  const tierup_distribution& seen = t.profile().types;
  Cases cases(t);
  double keyCount = comparesKeys ? seen.other : 0;
  cases.addUnknown(comparesKeys ? 0 : seen.other);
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
    } else if (kinds[0] != Kind::Other) {
      cases.add(plan, seen.counts[n], isNumber(kinds[0]));
    }
  }
  if (keyCount > 0) {
    cases.add([&] { compareKeys(t); }, keyCount);
  } else {
    cases.addClasses([&](PyTypeObject* type) { return planMethod(t, type); });
  }
  cases.emit();
}

std::function<Val(const Operand&)> planTruth(Tracelet& t, PyTypeObject* type) {
  const Kind kind = kindOfInstances(type);
  if (!isNumber(kind) && kind != Kind::None && !hasLength(kind) && hasTruthHandler(type)) {
    return nullptr;
  }
  return [=, &t](const Operand& value) {
    if (kind == Kind::Float) {
      return !t.op(Opcode::FEq, t.toFloat(value), t.number(0));
    }
    if (isNumber(kind)) {
      return !equal(t.toInt(value, kind), 0);
    }
    if (kind == Kind::None) {
      t.choose(t.is(value, Py_None));
      return t.boolean(false);
    }
    const Val object = t.instanceOf(value, type);
    return hasLength(kind) ? !equal(lengthOf(t, object, kind), 0) : t.boolean(true);
  };
}

void translateTruth(Tracelet& t) {
  if (t.operand(0).isBool) {
    return;
  }
  const auto plan = [&](PyTypeObject* type) -> Plan {
    const auto truthOf = planTruth(t, type);
    if (!truthOf) {
      return nullptr;
    }
    return [=, &t] {
      const Operand truth = t.ofBool(truthOf(t.operand(0)));
      type == &PyBool_Type || type == Py_TYPE(Py_None) ? t.finish({truth}, {}) : t.finish({truth});
    };
  };
  Cases(t).addClasses(plan).emit();
}

}  // namespace tierup::python

// The Python methods behind truth, `len`, `in` and `for`, called with no C code in between. Native
// code takes their usual results, and an exit any other.
#include "clients/python/runtime/shapes.h"
#include "clients/python/translate/binding.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

Val guardBool(Tracelet& t, const Operand& result) {
  t.guard(either(t.is(result, Py_True), t.is(result, Py_False)));
  return t.is(result, Py_True);
}

Val guardLength(Tracelet& t, const Operand& result) {
  t.guard(t.emit(Opcode::IsBox, {Emitter::raw(BoxKind::Int)}, {t.pointerOf(result)}));
  const Val length = t.emit(Opcode::OpenBox, {Emitter::raw(BoxKind::Int)}, {t.pointerOf(result)});
  t.guard(!less(length, 0));
  return length;
}

/// The method's own result goes before the operands.
void finishInstead(Tracelet& t, const Operands& given, const Operand& result) {
  Operands released = t.operands();
  released.push_back(result);
  t.finish(given, {released.rbegin(), released.rend()});
}

/// Calls the method of this operand, with the others before it as more arguments.
Plan planOn(Tracelet& t, int owner, PyTypeObject* type, PyObject* method,
            const std::function<void(const Operand& result)>& take) {
  const bool hasItem = t.i().opcode == CONTAINS_OP;
  const MethodCall call = planMethodCall(t, method, hasItem ? 2 : 1);
  if (!call) {
    return nullptr;
  }
  return [=, &t] {
    t.instanceOf(t.operand(owner), type);
    take(call(hasItem ? Operands{t.operand(owner), t.operand(0)} : Operands{t.operand(owner)}));
  };
}

}  // namespace

MethodCall planMethodCall(Tracelet& t, PyObject* function, int count) {
  const std::optional<ArgumentPlan> plan =
      planArguments(function != nullptr ? Function::behind(function) : nullptr, {count, {}});
  if (!plan) {
    return nullptr;
  }
  return [=, &t](const Operands& arguments) {
    return callKeepingOperands(t, t.constantPointer(function), *plan, {.values = arguments});
  };
}

void finishStore(Tracelet& t, const Operand& result) { finishInstead(t, {}, result); }

Plan planTruthMethod(Tracelet& t, PyTypeObject* type) {
  const bool isByLength = _PyType_Lookup(type, &_Py_ID(__bool__)) == nullptr;
  return planOn(t, 0, type, truthMethodOf(type), [=, &t](const Operand& result) {
    const Val truth = isByLength ? !equal(guardLength(t, result), 0) : guardBool(t, result);
    finishInstead(t, {t.ofBool(truth)}, result);
  });
}

Plan planLength(Tracelet& t, PyTypeObject* type) {
  if (const Kind kind = lengthKindOf(type); kind != Kind::Other) {
    return [=, &t] { t.finish({t.newInt(lengthOf(t, t.instanceOf(t.operand(2), type), kind))}); };
  }
  return planOn(t, 2, type, _PyType_Lookup(type, &_Py_ID(__len__)), [&t](const Operand& result) {
    finishInstead(t, {t.newInt(guardLength(t, result))}, result);
  });
}

Plan planContainsMethod(Tracelet& t, PyTypeObject* type) {
  return planOn(t, 1, type, _PyType_Lookup(type, &_Py_ID(__contains__)),
                [&t](const Operand& result) {
                  const Val isThere = guardBool(t, result);
                  t.finish({t.ofBool(t.i().arg != 0 ? !isThere : isThere)});
                });
}

Plan planGetIterator(Tracelet& t, PyTypeObject* type) {
  return planOn(t, 0, type, _PyType_Lookup(type, &_Py_ID(__iter__)), [&t](const Operand& result) {
    t.guard(t.call(Helper::IsIterator, {t.load(field::kObjectType, t.pointerOf(result))}));
    t.finishWithIterator(result, {t.operand(0)});
  });
}

Plan planNext(Tracelet& t, PyTypeObject* type) {
  return planOn(t, -kIteratorSlots, type, _PyType_Lookup(type, &_Py_ID(__next__)),
                [](const Operand&) {});
}

}  // namespace tierup::python

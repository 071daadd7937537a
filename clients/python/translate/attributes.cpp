// Attributes and methods, by the version of the owner's class.
#include "clients/python/runtime/attributes.h"

#include "clients/python/translate/binding.h"
#include "clients/python/translate/handlers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

Val fieldOf(Tracelet& t, Val object, int64_t offset) {
  return t.call(Helper::FieldAt, {object, t.integer(offset)});
}

Val dictOf(Tracelet& t, Val object, const PyTypeObject* type) {
  return t.load(shifted(kInstanceDict, dictOffsetOf(type)), object);
}

/// As hasPlainValues.
void checkPlainValues(Tracelet& t, Val object, const PyTypeObject* type, bool isStore) {
  const bool hasValues = (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) != 0;
  if (hasValues) {
    t.check(!equal(t.load(shifted(kValuesValid, type->tp_basicsize), object), 0));
  }
  if (dictOffsetOf(type) != 0 && (isStore || !hasValues)) {
    t.check(equal(dictOf(t, object, type), 0));
  }
}

/// Leaves a value that is not bound to the owner.
void giveUnbound(Tracelet& t, const Operand& value) {
  Operands results{value, t.null()};
  results.resize(t.i().produced);
  t.finish(results);
}

Plan planProperty(Tracelet& t, PyTypeObject* type, PyObject* property, bool isStore) {
  const auto* parts = as<Property>(property);
  Function* callee = calleeTaking(isStore ? parts->setter : parts->getter, t.i().consumed);
  if (callee == nullptr || t.i().produced == 2) {
    return nullptr;
  }
  return [=, &t] {
    t.instanceOf(t.operand(isStore ? 1 : 0), type);
    const Val function =
        t.nonNull(t.load(isStore ? kPropertySetter : kPropertyGetter, t.addressOf(property)));
    checkFunction(t, function, *callee);
    // The interpreter moves its operand into a getter, but C code calls a setter.
    const auto shared = [&](int n) { return t.retained(t.pointerOf(t.operand(n))); };
    const Operand result =
        invoke(t, *callee, t.retained(function),
               isStore ? Operands{shared(1), shared(0)} : t.operands(), isStore ? 2 : 0);
    if (isStore) {
      finishStore(t, result);
    }
  };
}

/// Checks what the class's version does not cover.
void checkHeld(Tracelet& t, const Attribute& attribute) {
  if (attribute.wrapper != nullptr) {
    t.check(equal(t.load(kWrappedFunction, t.addressOf(attribute.wrapper)),
                  t.addressOf(attribute.value)));
  }
  if (attribute.unstable != nullptr) {
    t.checkInstance(t.addressOf(attribute.unstable), Py_TYPE(attribute.unstable));
  }
}

/// Emits the way for an instance that has a dictionary, if any was seen. True if that is all.
bool branchOnDictionary(Tracelet& t, Val object, const PyTypeObject* type,
                        const Attribute& attribute, const std::function<void(Val dict)>& body) {
  if (!t.saw(kSeenInstanceDict) || !attribute.mayBeOwn() || dictOffsetOf(type) == 0) {
    return false;
  }
  const Val dict = dictOf(t, object, type);
  if (!t.saw(kSeenPlainValues) || attribute.source == Attribute::kDictionary) {
    body(t.nonNull(dict));
    return true;
  }
  t.leaveIf(!equal(dict, 0), Likelihood::Unknown, [&] { body(dict); });
  return false;
}

Val entryAtHint(Tracelet& t, Val dict, PyObject* name) {
  return t.call(Helper::EntryAt, {dict, t.addressOf(name), t.integer(t.profile().note)});
}

void loadFromDictionary(Tracelet& t, PyTypeObject* type, Val dict, PyObject* name) {
  const Variable found = t.newVariable(Rep::Int);
  const Label done = t.newLabel();
  const Val entry = entryAtHint(t, dict, name);
  t.when(!equal(entry, 0), Likelihood::Usual, [&] {
    t.write(found, t.load(kEntryValue, entry));
    t.jump(done);
  });
  t.write(found, t.call(Helper::DictGet, {dict, t.addressOf(name)}));
  t.check(less(t.integer(0), t.read(found)));
  t.place(done);
  if (PyType_IsSubtype(type, &PyModule_Type) != 0) {
    t.checkNotLazy(t.borrowed(t.read(found)));
  }
  giveUnbound(t, t.retained(t.read(found)));
}

/// A class's number may be the program's input, so code is shared between its values.
Operand heldConstant(Tracelet& t, PyObject* value) {
  return holdsNumbers(value) ? t.retained(t.word(program().symbolOf(value))) : t.constant(value);
}

void bindFunction(Tracelet& t, Val function) {
  t.finish({newBoundMethod(t, function, t.operand(0))}, {});
}

bool isPlainBuiltinMethod(PyObject* value, PyTypeObject* type) {
  return Py_IS_TYPE(value, &PyMethodDescr_Type) &&
         PyType_IsSubtype(type, PyDescr_TYPE(value)) != 0 &&
         (as<PyMethodDescrObject>(value)->d_method->ml_flags & METH_METHOD) == 0;
}

void bindBuiltin(Tracelet& t, PyObject* descriptor) {
  const Val method =
      t.allocate(Helper::NewBuiltinMethod, &PyCFunction_Type, {t.addressOf(descriptor)});
  t.known(kCFunctionDefinition, method, t.addressOf(as<PyMethodDescrObject>(descriptor)->d_method));
  t.fill(kCFunctionSelf, method, t.operand(0));
  t.finish({t.owned(method)}, {});
}

void checkNoNewNames(Tracelet& t, PyTypeObject* type) {
  if (const PyDictKeysObject* shared = sharedNamesOf(type)) {
    t.check(equal(t.load(kSharedNameCount, t.addressOf(shared)), shared->dk_nentries));
  }
}

void giveHeld(Tracelet& t, PyTypeObject* type, const Attribute& attribute) {
  const Operand owner = t.operand(0);
  if (attribute.source == Attribute::kMethod && t.i().produced == 1) {
    PyFunction_Check(attribute.value) ? bindFunction(t, t.constantPointer(attribute.value))
                                      : bindBuiltin(t, attribute.value);
  } else if (attribute.source == Attribute::kMethod) {
    t.finish({t.constant(attribute.value), owner}, {});
  } else if (attribute.source == Attribute::kClassMethod) {
    t.finish({t.constant(attribute.value), t.constant(as(type))});
  } else {
    giveUnbound(t, heldConstant(t, attribute.value));
  }
}

void loadFromInstance(Tracelet& t, PyTypeObject* type, const Attribute& attribute, PyObject* name) {
  const Val object = t.instanceOf(t.operand(0), type);
  checkHeld(t, attribute);
  const auto throughDictionary = [&](Val dict) {
    if (attribute.value == nullptr) {
      return loadFromDictionary(t, type, dict, name);
    }
    t.check(equal(t.call(Helper::DictGet, {dict, t.addressOf(name)}), 0));
    giveHeld(t, type, attribute);
  };
  if (branchOnDictionary(t, object, type, attribute, throughDictionary)) {
    return;
  }
  if (attribute.source == Attribute::kOwnClass) {
    return giveUnbound(t, t.constant(as(type)));
  }
  if (attribute.source == Attribute::kTupleItem) {
    const Val index = t.integer((attribute.offset - kTupleItem.offset) >> kPointerShift);
    t.check(below(index, lengthOf(t, object, Kind::Tuple)));
    return giveUnbound(t, t.retained(itemOf(t, object, Kind::Tuple, index)));
  }
  if (attribute.source != Attribute::kSlot) {
    checkPlainValues(t, object, type, false);
  }
  if (attribute.offset != 0) {
    return giveUnbound(
        t, t.retained(t.nonNull(t.load(kAttributeValue, fieldOf(t, object, attribute.offset)))));
  }
  checkNoNewNames(t, type);
  giveHeld(t, type, attribute);
}

/// Checks that the instance has nothing under the name.
void checkAbsent(Tracelet& t, Val object, PyTypeObject* type, PyObject* name) {
  const Attribute attribute = findAttribute(type, name, Access::Load);
  if (t.saw(kSeenInstanceDict) && dictOffsetOf(type) != 0) {
    return t.check(
        equal(t.call(Helper::DictGet, {t.nonNull(dictOf(t, object, type)), t.addressOf(name)}), 0));
  }
  checkPlainValues(t, object, type, false);
  if (attribute.offset != 0) {
    t.check(equal(t.load(kAttributeValue, fieldOf(t, object, attribute.offset)), 0));
  } else {
    checkNoNewNames(t, type);
  }
}

/// Calls `__get__` or `__set__`. Meanwhile CPython holds the descriptor, which its class may drop.
void callDescriptor(Tracelet& t, PyTypeObject* type, const Hook& hook, const ArgumentPlan& plan) {
  const bool isStore = t.i().opcode == STORE_ATTR;
  const Val descriptor = t.addressOf(hook.descriptor);
  t.checkInstance(descriptor, Py_TYPE(hook.descriptor));
  const Operands values{t.borrowed(descriptor), t.operand(isStore ? 1 : 0),
                        isStore ? t.operand(0) : t.borrowed(t.addressOf(type))};
  const Operand result = callKeepingOperands(t, t.constantPointer(hook.function), plan,
                                             {.values = values, .heldAbove = descriptor});
  const Operand held = t.operand(t.i().consumed);
  Operands results{result, t.null()};
  results.resize(t.i().produced);
  t.finish(results, isStore ? Operands{result, held, t.operand(1), t.operand(0)}
                            : Operands{held, t.operand(0)});
}

/// `__getattr__`, `__getattribute__`, `__setattr__`, or a descriptor that is written in Python.
Plan planHook(Tracelet& t, PyTypeObject* type, PyObject* name) {
  const bool isStore = t.i().opcode == STORE_ATTR;
  const Hook hook = t.saw(kSeenHook) ? findHook(type, name, isStore) : Hook();
  const bool isDescriptor = hook.descriptor != nullptr;
  const std::optional<ArgumentPlan> plan =
      planArguments(hook.function != nullptr ? Function::behind(hook.function) : nullptr,
                    {isStore || isDescriptor ? 3 : 2, {}});
  const bool hasOddDict = dictOffsetOf(type) == 0 && type->tp_dictoffset != 0;
  if (!plan || (hook.isFallback && (hasOddDict || !_Py_IsImmortal(name))) ||
      (isDescriptor && t.i().depth >= t.function.code->co_stacksize)) {
    return nullptr;
  }
  return [=, &t] {
    const Operand owner = t.operand(isStore ? 1 : 0);
    const Val object = t.instanceOf(owner, type);
    if (hook.isFallback) {
      checkAbsent(t, object, type, name);
    }
    if (isDescriptor) {
      return callDescriptor(t, type, hook, *plan);
    }
    Operands values{owner, t.borrowed(t.constantPointer(name)), t.operand(0)};
    values.resize(plan->positional);
    const Operand result =
        callKeepingOperands(t, t.constantPointer(hook.function), *plan, {.values = values});
    isStore ? finishStore(t, result) : giveUnbound(t, result);
  };
}

/// For an instance of any class, through the cache that all sites share.
void loadFromAny(Tracelet& t, PyObject* name) {
  const Val found = t.call(Helper::PeekMember, {t.pointerOf(t.operand(0)), t.addressOf(name)});
  t.check(!equal(found, kCannot));
  if (t.i().produced == 2) {
    t.leaveIf(hasBits(found, 1), Likelihood::Unknown,
              [&] { t.finish({t.retained(found - 1), t.operand(0)}, {}); });
  } else if (t.saw(kSeenBinding)) {
    t.leaveIf(hasBits(found, 1), Likelihood::Unknown,
              [&] { bindFunction(t, t.instanceOf(t.borrowed(found - 1), &PyFunction_Type)); });
  } else {
    t.check(!hasBits(found, 1));
  }
  giveUnbound(t, t.retained(found));
}

void missAttribute(Tracelet& t, PyObject* name, const Miss& miss) {
  const Val owner = t.pointerOf(t.operand(0));
  t.check(!hasBits(t.load(kTypeFlags, t.load(kObjectType, owner)), Py_TPFLAGS_TYPE_SUBCLASS));
  t.choose(
      equal(t.call(Helper::PeekAttribute, {owner, t.addressOf(name), t.integer(kPeekTest)}), 0));
  miss({t.operand(0)});
}

void storeInAny(Tracelet& t, PyObject* name) {
  const Operand old = setAttribute(t, t.operand(1), t.addressOf(name), t.operand(0), false);
  t.finish({}, {t.operand(0), t.operand(1), old});
}

Plan planInstanceLoad(Tracelet& t, PyTypeObject* type, PyObject* name) {
  if (const Plan plan =
          type == &PyComplex_Type ? planComplexPart(t, name) : planHook(t, type, name)) {
    return plan;
  }
  const Attribute attribute = findAttribute(type, name, Access::Load);
  if (attribute.source == Attribute::kProperty) {
    return planProperty(t, type, attribute.value, false);
  }
  const bool isBound = t.i().produced == 1 && (attribute.source == Attribute::kClassMethod ||
                                               (attribute.source == Attribute::kMethod &&
                                                !PyFunction_Check(attribute.value) &&
                                                !isPlainBuiltinMethod(attribute.value, type)));
  if (attribute.needsGenericLoad() || isBound ||
      (attribute.source == Attribute::kDictionary && !t.saw(kSeenInstanceDict))) {
    return nullptr;
  }
  return [=, &t] { loadFromInstance(t, type, attribute, name); };
}

Plan planClassLoad(Tracelet& t, PyTypeObject* type, PyObject* name) {
  const Attribute attribute = findAttribute(type, name, Access::LoadFromClass);
  const bool binds = attribute.source == Attribute::kClassMethod;
  if (attribute.needsGenericLoad() || (binds && t.i().produced != 2)) {
    return nullptr;
  }
  return [=, &t] {
    const Operand owner = t.operand(0);
    t.checkClass(owner, type);
    checkHeld(t, attribute);
    if (binds) {
      t.finish({t.constant(attribute.value), t.owned(t.steal(owner))}, {});
    } else {
      giveUnbound(t, heldConstant(t, attribute.value));
    }
  };
}

void noteOrder(Tracelet& t, Val object, const PyTypeObject* type, int64_t offset) {
  const int64_t start = type->tp_basicsize;
  const Val sizeField = fieldOf(t, object, start);
  const Val size = t.load(kValuesSize, sizeField);
  const Val capacity = t.load(shifted(kValuesCapacity, start), object);
  t.store(shifted(kValuesOrder, start), object + (capacity << kPointerShift) + size,
          t.integer((offset - start - kValuesOrder.offset) >> kPointerShift));
  t.store(kValuesSize, sizeField, size + 1);
}

void storeInInstance(Tracelet& t, PyTypeObject* type, const Attribute& attribute, PyObject* name) {
  const Operand owner = t.operand(1);
  const Val object = t.instanceOf(owner, type);
  checkHeld(t, attribute);
  const auto throughDictionary = [&](Val dict) {
    t.check(equal(t.load(kDictWatchers, dict), 0));
    const Val entry = t.nonNull(entryAtHint(t, dict, name));
    const Val old = t.load(kEntryValue, entry);
    t.replace(dict, kEntryValue, entry, old, t.operand(0));
    t.finish({}, {owner, t.owned(old)});
  };
  if (branchOnDictionary(t, object, type, attribute, throughDictionary)) {
    return;
  }
  const bool isValue = attribute.source == Attribute::kInlineValue;
  if (isValue) {
    checkPlainValues(t, object, type, true);
  }
  const Val field = fieldOf(t, object, attribute.offset);
  const Val old = t.load(kAttributeValue, field);
  const auto add = [&] {
    if (isValue) {
      noteOrder(t, object, type, attribute.offset);
    }
    t.fill(kAttributeValue, field, t.operand(0));
    t.finish({}, {owner});
  };
  if (!t.saw(kSeenSet)) {
    t.check(equal(old, 0));
    return add();
  }
  t.saw(kSeenUnset) ? t.leaveIf(equal(old, 0), Likelihood::Unknown, add) : t.check(!equal(old, 0));
  t.replace(object, kAttributeValue, field, old, t.operand(0));
  t.finish({}, {owner, t.owned(old)});
}

}  // namespace

Operand newBoundMethod(Tracelet& t, Val function, const Operand& self) {
  const Val method = t.allocate(Helper::NewMethod, &PyMethod_Type);
  t.fill(kMethodFunction, method, t.borrowed(function));
  t.fill(kMethodSelf, method, self);
  return t.owned(method);
}

Operand setAttribute(Tracelet& t, const Operand& owner, Val name, const Operand& value,
                     bool isAsObject) {
  const Val old = t.call(Helper::PokeAttribute,
                         {t.pointerOf(owner), name, t.pointerOf(value), t.integer(isAsObject)});
  t.check(!equal(old, kCannot));
  return t.ownedOrNull(old);
}

void translateLoadAttribute(Tracelet& t) {
  PyObject* name = t.name(t.i().arg >> 1);
  if (const auto load = planModuleMember(t, t.operand(0).constant, name)) {
    return translateBy(t, [&] { giveUnbound(t, load()); });
  }
  Cases cases(t);
  // An instance that lacks the attribute leaves it to its class.
  cases.addUnknown(t.saw(kSeenUnset) ? 1 : 0);
  cases.addTargets([&](Target target) {
    PyTypeObject* type = program().classes().find(target.id);
    return target.sort == Target::kClass ? planClassLoad(t, type, name)
                                         : planInstanceLoad(t, type, name);
  });
  if (const Miss miss = planMiss(t, Failure::Attribute, PyExc_AttributeError)) {
    cases.add([=, &t] { missAttribute(t, name, miss); }, 0);
  }
  cases.emit([&] { loadFromAny(t, name); });
}

void translateStoreAttribute(Tracelet& t) {
  PyObject* name = t.name(t.i().arg);
  const auto plan = [&](PyTypeObject* type) -> Plan {
    if (const Plan hook = planHook(t, type, name)) {
      return hook;
    }
    const Attribute attribute = findAttribute(type, name, Access::Store);
    if (attribute.source == Attribute::kProperty) {
      return planProperty(t, type, attribute.value, true);
    }
    if (attribute.offset == 0 && !(attribute.mayBeOwn() && t.saw(kSeenInstanceDict))) {
      return nullptr;
    }
    return [=, &t] { storeInInstance(t, type, attribute, name); };
  };
  Cases(t).addClasses(plan).emit([&] { storeInAny(t, name); });
}

void translateSuperAttribute(Tracelet& t) {
  // The first target is the class that the search starts after.
  const tierup_distribution& seen = t.profile().targets;
  const Target first = Target::fromKey(seen.keys[0]);
  PyTypeObject* start = first.sort == Target::kClass ? program().classes().find(first.id) : nullptr;
  Cases cases(t);
  cases.addUnknown(seen.other);
  for (int n = 1; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    const Target target = Target::fromKey(seen.keys[n]);
    PyTypeObject* type = program().classes().find(target.id);
    const bool isPlain = start != nullptr && type != nullptr && target.sort == Target::kInstance &&
                         t.i().produced == 2 && PyType_IsSubtype(type, &PyType_Type) == 0;
    PyObject* method = isPlain ? findSuperMethod(start, type, t.name(t.i().arg >> 2)) : nullptr;
    const Plan plan = [=, &t] {
      const Operands operands = t.operands();
      t.instanceOf(operands[2], type);
      t.check(t.is(operands[0], as(&PySuper_Type)));
      // The instance's class keeps its bases alive.
      t.check(t.is(operands[1], as(start)));
      t.finish({t.constant(method), operands[2]}, {operands[1], operands[0]});
    };
    cases.add(method != nullptr ? plan : nullptr, seen.counts[n]);
  }
  cases.emit();
}

void translateSpecialMethod(Tracelet& t) {
  const auto plan = [&](PyTypeObject* type) -> Plan {
    PyObject* method = _PyType_Lookup(type, _Py_SpecialMethods[t.i().arg].name);
    if (method == nullptr || !isMethod(method)) {
      return nullptr;
    }
    return [=, &t] {
      t.instanceOf(t.operand(0), type);
      t.finish({t.constant(method), t.operand(0)}, {});
    };
  };
  Cases(t).addClasses(plan).emit();
}

Val allocateInstance(Tracelet& t, PyTypeObject* type) {
  const Val pointer = t.addressOf(type);
  // Only an object that is nothing but its fields can be removed.
  if (!shapeOf(type).isPlain) {
    const Val object = t.nonNull(t.call(Helper::NewOtherInstance, {pointer}));
    t.known(kBuiltinType, object, pointer);
    t.known(kObjectType, object, pointer);
    return object;
  }
  const Val object = t.allocate(Helper::NewInstance, type, {pointer});
  const auto knowEmpty = [&](int64_t first, int64_t count) {
    for (int64_t n = 0; n < count; ++n) {
      t.known(kAttributeValue, fieldOf(t, object, first + (n << kPointerShift)), t.integer(0));
    }
  };
  const int64_t start = type->tp_basicsize;
  knowEmpty(sizeof(PyObject), (start - Emitter::raw(sizeof(PyObject))) >> kPointerShift);
  if (const PyDictKeysObject* names = sharedNamesOf(type)) {
    t.known(shifted(kInstanceDict, dictOffsetOf(type)), object, t.integer(0));
    t.known(shifted(kValuesValid, start), object, t.integer(1));
    t.known(kValuesSize, fieldOf(t, object, start), t.integer(0));
    knowEmpty(start + kValuesOrder.offset, names->dk_nentries);
    // The first instances each get less room than the last, until there is one value to spare.
    if (names->dk_usable <= 1) {
      const int64_t capacity = names->dk_nentries + names->dk_usable;
      t.known(shifted(kValuesCapacity, start), object, t.integer(capacity));
    }
  }
  return object;
}

}  // namespace tierup::python

// Attributes and methods, by the version of the owner's class.
#include "clients/python/runtime/attributes.h"

#include "clients/python/runtime/lookup.h"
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
  std::vector results{t.retained(value), t.null()};
  results.resize(t.i().produced);
  t.finish(results);
}

Plan planProperty(Tracelet& t, PyTypeObject* type, PyObject* property, bool isStore) {
  const auto* parts = as<Property>(property);
  Function* callee = handlerOf(isStore ? parts->setter : parts->getter, isStore ? 2 : 1);
  if (callee == nullptr || t.i().produced == 2) {
    return nullptr;
  }
  return [=, &t] {
    t.instanceOf(t.operand(isStore ? 1 : 0), type);
    const Operand function = t.ofObject(
        t.made(t.load(isStore ? kPropertySetter : kPropertyGetter, t.addressOf(property))));
    checkFunction(t, function, *callee);
    invoke(t, *callee, t.retained(function), Tracelet::reversed(t.operands()), 0);
  };
}

void checkWrapper(Tracelet& t, const Attribute& attribute) {
  if (attribute.wrapper != nullptr) {
    t.check(equal(t.load(kWrappedFunction, t.addressOf(attribute.wrapper)),
                  t.addressOf(attribute.value)));
  }
}

/// The object, which is an instance of the class that the attribute was found for.
Val checkOwner(Tracelet& t, const Operand& owner, PyTypeObject* type, const Attribute& attribute) {
  const Val object = t.instanceOf(owner, type);
  checkWrapper(t, attribute);
  if (attribute.unstable != nullptr) {
    t.instanceOf(t.constant(attribute.unstable), Py_TYPE(attribute.unstable));
  }
  return object;
}

/// Emits the way for an instance that has a dictionary, if any was seen. True if that is all.
bool branchOnDictionary(Tracelet& t, Val object, const PyTypeObject* type,
                        const Attribute& attribute, const std::function<void(Val dict)>& body) {
  if (!t.saw(kSeenInstanceDict) || !attribute.mayBeOwn() || dictOffsetOf(type) == 0) {
    return false;
  }
  const Val dict = dictOf(t, object, type);
  if (!t.saw(kSeenPlainValues) || attribute.place == Attribute::kDictionary) {
    body(t.made(dict));
    return true;
  }
  t.leaveIf(!equal(dict, 0), Likelihood::Unknown, [&] {
    body(dict);
    t.goTo(t.pc() + 1);
  });
  return false;
}

Val entryAtHint(Tracelet& t, Val dict, PyObject* name) {
  return t.call(Helper::EntryAt, {dict, t.addressOf(name), t.integer(t.profile().note)});
}

void loadFromDictionary(Tracelet& t, Val dict, PyObject* name) {
  const Variable found = t.newVariable(Rep::Int);
  const Label done = t.newLabel();
  const Val entry = entryAtHint(t, dict, name);
  t.when(!equal(entry, 0), Likelihood::Usual, [&] {
    t.write(found, t.load(kEntryValue, entry));
    t.jump(done);
  });
  t.write(found, t.call(Helper::DictGetName, {dict, t.addressOf(name)}));
  t.check(less(t.integer(0), t.read(found)));
  t.place(done);
  giveUnbound(t, t.ofObject(t.read(found)));
}

void giveHeld(Tracelet& t, Val object, PyTypeObject* type, const Attribute& attribute) {
  if (attribute.place == Attribute::kMethod && t.i().produced == 1) {
    t.finish({t.ofObject(
        t.made(t.call(Helper::Bind, {t.addressOf(attribute.value) + kUnbound, object})))});
  } else if (attribute.place == Attribute::kMethod) {
    t.finish({t.retained(t.constant(attribute.value)), t.ofObject(object)}, {});
  } else if (attribute.place == Attribute::kClassMethod) {
    t.finish({t.retained(t.constant(attribute.value)), t.retained(t.constant(as(type)))});
  } else {
    giveUnbound(t, t.constant(attribute.value));
  }
}

Plan planInstanceLoad(Tracelet& t, PyTypeObject* type, PyObject* name) {
  const Attribute attribute = findAttribute(type, name, false);
  if (attribute.place == Attribute::kProperty) {
    return planProperty(t, type, attribute.value, false);
  }
  if (attribute.place == Attribute::kElsewhere ||
      (attribute.place == Attribute::kClassMethod && t.i().produced != 2) || type == &PyLong_Type ||
      type == &PyFloat_Type ||
      (attribute.place == Attribute::kDictionary && !t.saw(kSeenInstanceDict))) {
    return nullptr;
  }
  return [=, &t] {
    const Val object = checkOwner(t, t.operand(0), type, attribute);
    if (branchOnDictionary(t, object, type, attribute, [&](Val dict) {
          if (attribute.value == nullptr) {
            return loadFromDictionary(t, dict, name);
          }
          t.check(equal(t.call(Helper::DictGetName, {dict, t.addressOf(name)}), 0));
          giveHeld(t, object, type, attribute);
        })) {
      return;
    }
    if (attribute.place == Attribute::kOwnClass) {
      return giveUnbound(t, t.ofObject(t.load(kObjectType, object)));
    }
    if (attribute.place == Attribute::kTupleItem) {
      const Val index = t.integer((attribute.offset - kTupleItem.offset) >> kPointerShift);
      t.check(below(index, lengthOf(t, object, Kind::Tuple)));
      return giveUnbound(t, t.ofObject(itemOf(t, object, Kind::Tuple, index)));
    }
    if (attribute.place != Attribute::kSlot) {
      checkPlainValues(t, object, type, false);
    }
    if (attribute.offset != 0) {
      return giveUnbound(
          t, t.ofObject(t.made(t.load(kAttributeValue, fieldOf(t, object, attribute.offset)))));
    }
    if (const PyDictKeysObject* shared = sharedNamesOf(type)) {
      t.check(equal(t.load(kSharedNameCount, t.addressOf(shared)), shared->dk_nentries));
    }
    giveHeld(t, object, type, attribute);
  };
}

Plan planClassLoad(Tracelet& t, PyTypeObject* type, PyObject* name) {
  const Attribute attribute = findClassAttribute(type, name);
  const bool binds = attribute.place == Attribute::kClassMethod;
  if (attribute.place == Attribute::kElsewhere || (binds && t.i().produced != 2)) {
    return nullptr;
  }
  return [=, &t] {
    const Operand owner = t.operand(0);
    checkClass(t, owner, type);
    checkWrapper(t, attribute);
    const Operand value = t.constant(attribute.value);
    if ((Py_TYPE(attribute.value)->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0) {
      t.instanceOf(value, Py_TYPE(attribute.value));
    }
    binds ? t.finish({t.retained(value), owner}, {}) : giveUnbound(t, value);
  };
}

bool loadFromModule(Tracelet& t, PyObject* module, PyObject* name) {
  if (module == nullptr || !PyModule_CheckExact(module) ||
      _PyType_Lookup(&PyModule_Type, name) != nullptr) {
    return false;
  }
  const std::optional<Operand> value = loadName(t, _PyModule_GetDict(module), name);
  if (value) {
    t.check(equal(t.load(kObjectType, t.addressOf(module)), t.addressOf(&PyModule_Type)));
    giveUnbound(t, *value);
  }
  return value.has_value();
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

Plan planStore(Tracelet& t, PyTypeObject* type, PyObject* name) {
  const Attribute attribute = findAttribute(type, name, true);
  if (attribute.place == Attribute::kProperty) {
    return planProperty(t, type, attribute.value, true);
  }
  if (attribute.offset == 0 && !(attribute.mayBeOwn() && t.saw(kSeenInstanceDict))) {
    return nullptr;
  }
  return [=, &t] {
    const Operand owner = t.operand(1);
    const Val object = checkOwner(t, owner, type, attribute);
    if (branchOnDictionary(t, object, type, attribute, [&](Val dict) {
          t.check(equal(t.load(kDictWatchers, dict), 0));
          const Val entry = t.made(entryAtHint(t, dict, name));
          t.finish({}, {owner, replaceReference(t, kEntryValue, entry, t.load(kEntryValue, entry),
                                                false, t.operand(0))});
        })) {
      return;
    }
    const bool isValue = attribute.place == Attribute::kInlineValue;
    if (isValue) {
      checkPlainValues(t, object, type, true);
    }
    const Val field = fieldOf(t, object, attribute.offset);
    Val old = t.load(kAttributeValue, field);
    const bool mayBeUnset = t.saw(kSeenUnset);
    if (!mayBeUnset) {
      t.made(old);
    } else if (!t.saw(kSeenSet)) {
      t.check(equal(old, 0));
      old = t.integer(0);
    }
    const Operand released =
        replaceReference(t, kAttributeValue, field, old, mayBeUnset, t.operand(0));
    if (mayBeUnset && isValue) {
      t.when(equal(old, 0), Likelihood::Unknown,
             [&] { noteOrder(t, object, type, attribute.offset); });
    }
    t.finish({}, {owner, released});
  };
}

/// For an owner of any class.
void loadByLookup(Tracelet& t) {
  const auto emit = [&] {
    const Operand owner = t.operand(0);
    const Val object = t.toObject(owner);
    const Val found = t.call(Helper::FindAttribute, {object, t.addressOf(t.name(t.i().arg >> 1))});
    t.check(less(t.integer(0), found));
    t.leaveIf(hasBits(found, kUnbound), Likelihood::Unknown, [&] {
      if (t.i().produced == 2) {
        t.finish({t.retained(t.ofObject(found - kUnbound)), owner}, {});
      } else {
        t.finish({t.ofObject(t.made(t.call(Helper::Bind, {found, object})))});
      }
      t.goTo(t.pc() + 1);
    });
    giveUnbound(t, t.ofObject(found));
  };
  t.dispatch({{emit, 0.5}}, t.saw(kSeenOutside) ? translateGenerically : nullptr);
}

/// An instance with a dictionary, or an attribute that is missing, takes the generic way, so the
/// others' checks must lead there too.
bool dispatchOnClass(Tracelet& t, const std::function<Plan(PyTypeObject*, Target::Sort)>& plan) {
  tierup_distribution seen = t.profile().targets;
  const bool mayFail =
      t.saw(kSeenInstanceDict | kSeenRaise) || (t.i().opcode == LOAD_ATTR && t.saw(kSeenUnset));
  seen.other = std::max<uint16_t>(seen.other, mayFail ? 1 : 0);
  return dispatchOnTargets(
      t, seen,
      [&](Target target) {
        PyTypeObject* type = jit().classes().find(target.id);
        return type != nullptr ? plan(type, target.sort) : nullptr;
      },
      t.i().opcode == LOAD_ATTR ? loadByLookup : translateGenerically);
}

}  // namespace

bool translateLoadAttribute(Tracelet& t) {
  PyObject* name = t.name(t.i().arg >> 1);
  if (!loadFromModule(t, t.operand(0).constant, name) &&
      !dispatchOnClass(t, [&](PyTypeObject* type, Target::Sort sort) {
        return sort == Target::kClass ? planClassLoad(t, type, name)
                                      : planInstanceLoad(t, type, name);
      })) {
    loadByLookup(t);
  }
  return true;
}

bool translateStoreAttribute(Tracelet& t) {
  return dispatchOnClass(t, [&](PyTypeObject* type, Target::Sort sort) {
    return sort == Target::kInstance ? planStore(t, type, t.name(t.i().arg)) : nullptr;
  });
}

bool translateSuperAttribute(Tracelet& t) {
  const tierup_distribution& starts = t.profile().types;
  PyTypeObject* start =
      starts.counts[1] == 0 ? jit().classes().find(Target::fromKey(starts.keys[0]).id) : nullptr;
  return start != nullptr && t.i().produced == 2 &&
         dispatchOnClass(t, [&](PyTypeObject* type, Target::Sort) -> Plan {
           PyObject* method = findSuperMethod(start, type, t.name(t.i().arg >> 2));
           if (method == nullptr || PyType_IsSubtype(type, &PyType_Type) != 0) {
             return nullptr;
           }
           return [=, &t] {
             const std::vector<Operand> operands = t.operands();
             t.instanceOf(operands[2], type);
             t.check(t.is(operands[0], as(&PySuper_Type)));
             checkClass(t, operands[1], start);
             t.finish({t.retained(t.constant(method)), operands[2]}, {operands[1], operands[0]});
           };
         });
}

Val checkClass(Tracelet& t, const Operand& operand, PyTypeObject* type) {
  const Val object = t.toObject(operand);
  if (operand.constant == nullptr || !PyType_Check(operand.constant)) {
    t.choose(hasBits(t.load(kTypeFlags, t.load(kObjectType, object)), Py_TPFLAGS_TYPE_SUBCLASS));
  }
  t.checkVersion(object, type);
  if (!PyType_CheckExact(type)) {
    t.checkVersion(t.load(kObjectType, object), Py_TYPE(type));
  }
  return object;
}

Val newInstanceOf(Tracelet& t, Val pointer, PyTypeObject* type) {
  const Val object = t.made(t.call(Helper::NewInstance, {pointer}));
  t.known(kObjectType, object, pointer);
  int64_t first = sizeof(PyObject);
  int64_t end = shapeOf(type).isPlain ? type->tp_basicsize : first;
  if ((type->tp_flags & Py_TPFLAGS_INLINE_VALUES) != 0) {
    t.known(shifted(kInstanceDict, dictOffsetOf(type)), object, t.integer(0));
    t.known(shifted(kValuesValid, type->tp_basicsize), object, t.integer(1));
    t.known(kValuesSize, fieldOf(t, object, type->tp_basicsize), t.integer(0));
    first = type->tp_basicsize + kValuesOrder.offset;
    end = first + (sharedNamesOf(type)->dk_nentries << kPointerShift);
  }
  for (int64_t offset = first; offset < end; offset += sizeof(PyObject*)) {
    t.known(kAttributeValue, fieldOf(t, object, offset), t.integer(0));
  }
  return object;
}

}  // namespace tierup::python

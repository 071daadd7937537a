#include "clients/python/runtime/attributes.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "clients/python/value.h"

namespace tierup::python {
namespace {

bool hasVersion(PyTypeObject* type) {
  return type->tp_version_tag != 0 || PyUnstable_Type_AssignVersionTag(type) != 0;
}

bool isDescriptor(PyObject* value) {
  return Py_TYPE(value)->tp_descr_get != nullptr || Py_TYPE(value)->tp_descr_set != nullptr;
}

/// In a way that leaves the class's version as it is.
bool hasChanged(const Attribute& attribute) {
  return (attribute.unstable != nullptr && isDescriptor(attribute.unstable)) ||
         (attribute.wrapper != nullptr &&
          as<MethodWrapper>(attribute.wrapper)->callable != attribute.value);
}

bool isMethod(PyObject* value) {
  return isImmutable(Py_TYPE(value)) &&
         (Py_TYPE(value)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR) != 0;
}

/// The offset of a name among the inline values, or 0.
int32_t inlineOffsetOf(PyTypeObject* type, PyObject* name) {
  PyDictKeysObject* keys = sharedNamesOf(type);
  for (Py_ssize_t n = 0; n < keys->dk_nentries; ++n) {
    if (_PyUnicode_Equal(DK_UNICODE_ENTRIES(keys)[n].me_key, name) != 0) {
      return static_cast<int32_t>(type->tp_basicsize + offsetof(PyDictValues, values) +
                                  (n * sizeof(PyObject*)));
    }
  }
  return 0;
}

Attribute findThroughDataDescriptor(PyTypeObject* type, PyObject* descriptor, bool isStore) {
  if (Py_IS_TYPE(descriptor, &PyMemberDescr_Type) &&
      PyType_IsSubtype(type, PyDescr_TYPE(descriptor)) != 0) {
    const PyMemberDef* member = as<PyMemberDescrObject>(descriptor)->d_member;
    if (member->type == Py_T_OBJECT_EX && member->flags == 0) {
      return {Attribute::kSlot, static_cast<int32_t>(member->offset)};
    }
  } else if (!isStore && PyType_IsSubtype(type, &PyTuple_Type) != 0 &&
             std::string_view(Py_TYPE(descriptor)->tp_name) == "collections._tuplegetter") {
    const Py_ssize_t index = as<TupleGetter>(descriptor)->index;
    if (index >= 0 && index < INT16_MAX) {
      return {Attribute::kTupleItem,
              static_cast<int32_t>(offsetof(PyTupleObject, ob_item) + (index * sizeof(PyObject*)))};
    }
  } else if (Py_IS_TYPE(descriptor, &PyProperty_Type)) {
    const auto* property = as<Property>(descriptor);
    PyObject* function = isStore ? property->setter : property->getter;
    // A getter's AttributeError would have to go on to `__getattr__`.
    if (function != nullptr && PyFunction_Check(function) &&
        (isStore || type->tp_getattro == PyObject_GenericGetAttr)) {
      return {Attribute::kProperty, 0, descriptor};
    }
  }
  return {};
}

/// For what a class holds that is no data descriptor.
Attribute asClassHolds(PyObject* value) {
  const bool isClassMethod = Py_IS_TYPE(value, &PyClassMethod_Type);
  if (isClassMethod || Py_IS_TYPE(value, &PyStaticMethod_Type)) {
    PyObject* callable = as<MethodWrapper>(value)->callable;
    if (callable != nullptr && PyFunction_Check(callable)) {
      return {isClassMethod ? Attribute::kClassMethod : Attribute::kConstant, 0, callable, nullptr,
              value};
    }
  }
  return Py_TYPE(value)->tp_descr_get == nullptr ? Attribute{Attribute::kConstant, 0, value}
                                                 : Attribute();
}

/// A `__getattr__` matters only if the attribute is missing.
bool hasGenericGetter(PyTypeObject* type) {
  PyObject* getter = _PyType_Lookup(type, &_Py_ID(__getattribute__));
  return getter != nullptr && Py_IS_TYPE(getter, &PyWrapperDescr_Type) &&
         as<PyWrapperDescrObject>(getter)->d_wrapped == as<void>(&PyObject_GenericGetAttr);
}

Attribute lookUp(PyTypeObject* type, PyObject* name, bool isStore) {
  if (isStore ? type->tp_setattro != PyObject_GenericSetAttr : !hasGenericGetter(type)) {
    return {};
  }
  PyObject* held = _PyType_Lookup(type, name);
  PyObject* unstable = held != nullptr && !isImmutable(Py_TYPE(held)) ? held : nullptr;
  if (unstable != nullptr && isDescriptor(unstable)) {
    return {};
  }
  if (name == &_Py_ID(__class__) && !isStore && shapeOf(type).isHonest) {
    return {Attribute::kOwnClass, 0, as(type)};
  }
  if (held != nullptr && Py_TYPE(held)->tp_descr_set != nullptr) {
    return findThroughDataDescriptor(type, held, isStore);
  }
  const bool hasDict = dictOffsetOf(type) != 0;
  if (!hasDict && type->tp_dictoffset != 0) {
    return {};
  }
  const int32_t offset = sharedNamesOf(type) != nullptr ? inlineOffsetOf(type, name) : 0;
  if (offset != 0 || held == nullptr || isStore) {
    const Attribute::Place elsewhere = hasDict ? Attribute::kDictionary : Attribute::kElsewhere;
    return {.place = offset != 0 ? Attribute::kInlineValue : elsewhere,
            .offset = offset,
            .unstable = unstable,
            .otherwise = held != nullptr && !isDescriptor(held) ? held : nullptr,
            .isOtherwiseMissing = held == nullptr && type->tp_getattro == PyObject_GenericGetAttr};
  }
  Attribute found = isMethod(held) ? Attribute{Attribute::kMethod, 0, held} : asClassHolds(held);
  found.unstable = unstable;
  return found;
}

/// The nearest base that no `class` statement made.
const PyTypeObject* builtinBaseOf(const PyTypeObject* type) {
  // Every class that a `class` statement makes has the same deallocator, as this one has.
  const destructor ofClasses =
      as<PyTypeObject>(interpreter->exc_state.PyExc_ExceptionGroup)->tp_dealloc;
  const PyTypeObject* base = type;
  while (base->tp_dealloc == ofClasses && !isImmutable(base) &&
         (Py_SIZE(base) == 0 || base->tp_members[0].type == Py_T_OBJECT_EX)) {
    base = base->tp_base;
  }
  return base;
}

bool isShell(PyTypeObject* type) {
  static const auto kTypes = std::to_array<PyTypeObject*>(
      {&PyBaseObject_Type,   &PyTuple_Type,     &PyList_Type,         &PyDict_Type,
       &PyMethod_Type,       &PyFunction_Type,  &PySet_Type,          &PyFrozenSet_Type,
       &PyCFunction_Type,    &PyEnum_Type,      &PyZip_Type,          &PyDictIterKey_Type,
       &PyDictIterItem_Type, &PyDictKeys_Type,  &PyDictValues_Type,   &PyDictIterValue_Type,
       &PyDictItems_Type,    &PySetIter_Type,   &PyListRevIter_Type,  &PyReversed_Type,
       &PyMap_Type,          &PySuper_Type,     &PyCMethod_Type,      &PyTraceBack_Type,
       &PyUnicodeIter_Type,  &PyBytesIter_Type, &PyByteArrayIter_Type});
  const PyTypeObject* base = builtinBaseOf(type);
  const bool isKnown = std::ranges::find(kTypes, base) != kTypes.end() ||
                       base->tp_dealloc == PyUnicodeIter_Type.tp_dealloc ||
                       base->tp_dealloc == as<PyTypeObject>(PyExc_BaseException)->tp_dealloc ||
                       base == as<PyTypeObject>(PyExc_StopIteration) ||
                       (isImmutable(base) && std::string_view(base->tp_name) == "re.Match");
  return isKnown && PyType_IS_GC(type) && type->tp_finalize == nullptr && type->tp_del == nullptr;
}

bool isPlain(PyTypeObject* type) {
  constexpr unsigned long kDict = Py_TPFLAGS_MANAGED_DICT | Py_TPFLAGS_INLINE_VALUES;
  return builtinBaseOf(type) == &PyBaseObject_Type && isShell(type) &&
         type->tp_alloc == PyType_GenericAlloc &&
         ((type->tp_flags & kDict) == kDict || type->tp_dictoffset == 0);
}

}  // namespace

const Attribute& findAttribute(PyTypeObject* type, PyObject* name, bool isStore) {
  static constexpr Attribute kUnknown;
  struct Entry {
    uint64_t key;
    PyObject* name;
    Attribute attribute;
  };
  static std::array<Entry, 2048> cache;
  if (!hasVersion(type) || !_Py_IsImmortal(name)) {
    return kUnknown;
  }
  const PyDictKeysObject* shared = sharedNamesOf(type);
  const uint64_t key = (uint64_t{type->tp_version_tag} * 2) + (isStore ? 1 : 0) +
                       (shared != nullptr ? static_cast<uint64_t>(shared->dk_nentries) << 40U : 0);
  Entry& entry = cache[(key ^ (reinterpret_cast<uintptr_t>(name) >> 4U)) % cache.size()];
  if (entry.key != key || entry.name != name || hasChanged(entry.attribute)) {
    entry = {key, name, lookUp(type, name, isStore)};
  }
  return entry.attribute;
}

Attribute findClassAttribute(PyTypeObject* type, PyObject* name) {
  PyTypeObject* meta = Py_TYPE(type);
  if (meta->tp_getattro != PyType_Type.tp_getattro || !hasVersion(meta)) {
    return {};
  }
  // The class's own attribute goes before a method of its metaclass, such as `__init__`.
  if (PyObject* above = _PyType_Lookup(meta, name); above != nullptr && !isMethod(above)) {
    return {};
  }
  PyObject* held = _PyType_Lookup(type, name);
  if (held == nullptr || !hasVersion(Py_TYPE(held))) {
    return {};
  }
  const bool isGivenAsItIs = PyFunction_Check(held) || Py_IS_TYPE(held, &PyMethodDescr_Type) ||
                             Py_IS_TYPE(held, &PyWrapperDescr_Type);
  return isGivenAsItIs ? Attribute{Attribute::kConstant, 0, held} : asClassHolds(held);
}

bool namesPlainly(PyTypeObject* meta) {
  return meta == &PyType_Type || (meta->tp_getattro == PyType_Type.tp_getattro &&
                                  _PyType_Lookup(meta, &_Py_ID(__name__)) ==
                                      _PyType_Lookup(&PyType_Type, &_Py_ID(__name__)));
}

PyObject* findSuperMethod(PyTypeObject* start, PyTypeObject* type, PyObject* name) {
  bool isPast = false;
  for (Py_ssize_t n = 0; n < PyTuple_GET_SIZE(type->tp_mro); ++n) {
    auto* base = as<PyTypeObject>(PyTuple_GET_ITEM(type->tp_mro, n));
    if (PyObject* held = isPast ? PyDict_GetItem(_PyType_GetDict(base), name) : nullptr) {
      return isMethod(held) && type->tp_getattro == PyObject_GenericGetAttr ? held : nullptr;
    }
    isPast = isPast || base == start;
  }
  return nullptr;
}

const Shape& findShape(PyTypeObject* type) {
  static constexpr Shape kUnknown;
  if (!hasVersion(type)) {
    return kUnknown;
  }
  Shape shape{.version = type->tp_version_tag,
              .isPlain = isPlain(type),
              .isShell = isShell(type),
              .hasSlots = type->tp_basicsize > PyBaseObject_Type.tp_basicsize,
              .hasValues = (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) != 0};
  const PyObject* ownClass = _PyType_Lookup(type, &_Py_ID(__class__));
  shape.isHonest = ownClass == _PyType_Lookup(&PyBaseObject_Type, &_Py_ID(__class__)) &&
                   (hasGenericGetter(type) || type == &PyType_Type);
  PyObject* initializer = _PyType_Lookup(type, &_Py_ID(__init__));
  if (type->tp_new == PyBaseObject_Type.tp_new && type->tp_alloc == PyType_GenericAlloc &&
      (type->tp_flags & Py_TPFLAGS_IS_ABSTRACT) == 0 && initializer != nullptr &&
      PyFunction_Check(initializer)) {
    shape.initializer = initializer;
  }
  PyObject* maker = _PyType_Lookup(type, &_Py_ID(__new__));
  if (PyType_IsSubtype(type, &PyTuple_Type) != 0 && type->tp_init == PyBaseObject_Type.tp_init &&
      builtinBaseOf(type) == &PyTuple_Type && type->tp_alloc == PyType_GenericAlloc &&
      PyType_CheckExact(type) && maker != nullptr && Py_IS_TYPE(maker, &PyStaticMethod_Type)) {
    shape.tupleMaker = maker;
  }
  return shapes[shape.version % shapes.size()] = shape;
}

int64_t isInstance(int64_t payload, int64_t tag, PyObject* classes) {
  PyTypeObject* type = Value(payload, tag).type();
  if (as(type) == classes) {
    return 1;
  }
  if (PyType_CheckExact(classes)) {
    PyObject* order = type->tp_mro;
    if (order == nullptr) {
      return -1;
    }
    for (PyObject* base : std::span(_PyTuple_ITEMS(order), Py_SIZE(order))) {
      if (base == classes) {
        return 1;
      }
    }
    return shapeOf(type).isHonest ? 0 : -1;
  }
  if (!PyTuple_CheckExact(classes)) {
    return -1;
  }
  for (Py_ssize_t n = 0; n < PyTuple_GET_SIZE(classes); ++n) {
    PyObject* item = PyTuple_GET_ITEM(classes, n);
    if (const int64_t answer = PyTuple_Check(item) ? -1 : isInstance(payload, tag, item)) {
      return answer;
    }
  }
  return 0;
}

}  // namespace tierup::python

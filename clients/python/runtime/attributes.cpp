#include "clients/python/runtime/attributes.h"

namespace tierup::python {
namespace {

/// In a way that leaves the class's version as it is.
bool hasChanged(const Attribute& attribute) {
  const PyTypeObject* type = attribute.unstable != nullptr ? Py_TYPE(attribute.unstable) : nullptr;
  return (type != nullptr && attribute.source != Attribute::kElsewhere &&
          (type->tp_descr_set != nullptr ||
           (attribute.value != nullptr && type->tp_descr_get != nullptr))) ||
         (attribute.wrapper != nullptr &&
          as<MethodWrapper>(attribute.wrapper)->callable != attribute.value);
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

bool isTupleGetter(const PyTypeObject* type) {
  return isImmutable(type) && std::string_view(type->tp_name) == "collections._tuplegetter";
}

Attribute findThroughDataDescriptor(PyTypeObject* type, PyObject* descriptor, bool isStore) {
  if (Py_IS_TYPE(descriptor, &PyMemberDescr_Type) &&
      PyType_IsSubtype(type, PyDescr_TYPE(descriptor)) != 0) {
    const PyMemberDef* member = as<PyMemberDescrObject>(descriptor)->d_member;
    // Native code has its own names for the parts of the methods and ranges that it makes.
    const bool isRead = !isStore && type != &PyMethod_Type && type != &PyRange_Type;
    if ((member->type == Py_T_OBJECT_EX || (isRead && member->type == _Py_T_OBJECT)) &&
        (member->flags & ~(isRead ? Py_READONLY : 0)) == 0) {
      return {.source = Attribute::kSlot, .offset = static_cast<int32_t>(member->offset)};
    }
  } else if (!isStore && PyType_IsSubtype(type, &PyTuple_Type) != 0 &&
             isTupleGetter(Py_TYPE(descriptor))) {
    const Py_ssize_t index = as<TupleGetter>(descriptor)->index;
    if (index >= 0 && index < INT16_MAX) {
      return {.source = Attribute::kTupleItem,
              .offset = static_cast<int32_t>(offsetof(PyTupleObject, ob_item) +
                                             (index * sizeof(PyObject*)))};
    }
  } else if (!isStore && Py_IS_TYPE(descriptor, &PyGetSetDescr_Type) &&
             type->tp_getattro == PyObject_GenericGetAttr) {
    return {.source = Attribute::kComputed, .value = descriptor};
  } else if (Py_IS_TYPE(descriptor, &PyProperty_Type)) {
    const auto* property = as<Property>(descriptor);
    PyObject* function = isStore ? property->setter : property->getter;
    // A getter's AttributeError would have to go on to `__getattr__`.
    if (function != nullptr && PyFunction_Check(function) &&
        (isStore || type->tp_getattro == PyObject_GenericGetAttr)) {
      return {.source = Attribute::kProperty, .value = descriptor};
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
      return {.source = isClassMethod ? Attribute::kClassMethod : Attribute::kConstant,
              .value = callable,
              .wrapper = value};
    }
  }
  return Py_TYPE(value)->tp_descr_get == nullptr
             ? Attribute{.source = Attribute::kConstant, .value = value}
             : Attribute();
}

Attribute lookUp(PyTypeObject* type, PyObject* name, Access access) {
  const bool isStore = access != Access::Load;
  // `object.__setattr__` refuses to pass over a C base's own.
  if (isStore ? type->tp_setattro != PyObject_GenericSetAttr &&
                    (access == Access::Store || !shapeOf(type).isPlain)
              : !hasGenericGetter(type)) {
    return {};
  }
  PyObject* held = _PyType_Lookup(type, name);
  PyObject* unstable = held != nullptr && !isImmutable(Py_TYPE(held)) ? held : nullptr;
  if (unstable != nullptr && Py_TYPE(unstable)->tp_descr_set != nullptr) {
    return {};
  }
  if (name == &_Py_ID(__class__) && !isStore && isHonest(type)) {
    return {.source = Attribute::kOwnClass, .value = as(type)};
  }
  if (held != nullptr && Py_TYPE(held)->tp_descr_set != nullptr) {
    return findThroughDataDescriptor(type, held, isStore);
  }
  const bool hasDict = dictOffsetOf(type) != 0;
  if (!hasDict && type->tp_dictoffset != 0) {
    return {};
  }
  const int32_t offset = sharedNamesOf(type) != nullptr ? inlineOffsetOf(type, name) : 0;
  // Such as a cached property, or a field of a model: it counts only if the instance has no value.
  const bool isFallback = unstable != nullptr && Py_TYPE(unstable)->tp_descr_get != nullptr;
  if (offset != 0 || held == nullptr || isStore || isFallback) {
    const Attribute::Source elsewhere = hasDict ? Attribute::kDictionary : Attribute::kElsewhere;
    return {.source = offset != 0 ? Attribute::kInlineValue : elsewhere,
            .isOtherwiseMissing = held == nullptr && type->tp_getattro == PyObject_GenericGetAttr,
            .offset = offset,
            .unstable = unstable};
  }
  Attribute found =
      isMethod(held) ? Attribute{.source = Attribute::kMethod, .value = held} : asClassHolds(held);
  found.unstable = unstable;
  return found;
}

Attribute lookUpOnClass(PyTypeObject* type, PyObject* name) {
  PyTypeObject* meta = Py_TYPE(type);
  // The class's own attribute goes before a method of its metaclass, such as `__init__`.
  PyObject* above = _PyType_Lookup(meta, name);
  PyObject* held = _PyType_Lookup(type, name);
  if (meta->tp_getattro != PyType_Type.tp_getattro) {
    return {};
  }
  if (above != nullptr && Py_IS_TYPE(above, &PyGetSetDescr_Type)) {
    return {.source = Attribute::kComputed, .value = above};
  }
  if ((above != nullptr && !isMethod(above) && !PyCFunction_CheckExact(above)) || held == nullptr) {
    return {.isOtherwiseMissing = above == nullptr};
  }
  const bool isGivenAsItIs = PyFunction_Check(held) || Py_IS_TYPE(held, &PyMethodDescr_Type) ||
                             Py_IS_TYPE(held, &PyWrapperDescr_Type);
  Attribute found =
      isGivenAsItIs ? Attribute{.source = Attribute::kConstant, .value = held} : asClassHolds(held);
  found.unstable = isImmutable(Py_TYPE(held)) ? nullptr : held;
  return hasChanged(found) ? Attribute() : found;
}

/// A class may hold another's built-in method, which refuses its instances.
bool canBindTo(PyObject* method, PyObject* owner) {
  return PyFunction_Check(method) ||
         ((Py_IS_TYPE(method, &PyMethodDescr_Type) || Py_IS_TYPE(method, &PyWrapperDescr_Type)) &&
          PyObject_TypeCheck(owner, PyDescr_TYPE(method)));
}

struct CacheEntry {
  uint64_t key;
  PyObject* name;
  Attribute attribute;
};

std::array<CacheEntry, 4096> cache;

[[gnu::noinline]] const Attribute& fill(CacheEntry& entry, uint64_t key, PyTypeObject* type,
                                        PyObject* name, Access access) {
  static constexpr Attribute kUnknown;
  // A mortal name's address could come to be another's.
  if (!_Py_IsImmortal(name)) {
    return kUnknown;
  }
  if (type->tp_version_tag == 0 || Py_TYPE(type)->tp_version_tag == 0) {
    return hasVersion(type) && hasVersion(Py_TYPE(type)) ? findAttribute(type, name, access)
                                                         : kUnknown;
  }
  entry = {
      key, name,
      access == Access::LoadFromClass ? lookUpOnClass(type, name) : lookUp(type, name, access)};
  return entry.attribute;
}

[[gnu::always_inline]] inline const Attribute& find(PyTypeObject* type, PyObject* name,
                                                    Access access) {
  const PyDictKeysObject* shared = sharedNamesOf(type);
  const uint64_t sharedNames = shared != nullptr ? shared->dk_nentries : 0;
  const uint64_t detail =
      access == Access::LoadFromClass ? Py_TYPE(type)->tp_version_tag : sharedNames;
  const uint64_t key =
      (detail << 34U) + (uint64_t{type->tp_version_tag} << 2U) + static_cast<uint64_t>(access);
  CacheEntry& entry = cache[(key ^ (reinterpret_cast<uintptr_t>(name) >> 4U)) % cache.size()];
  return entry.key == key && entry.name == name && !hasChanged(entry.attribute)
             ? entry.attribute
             : fill(entry, key, type, name, access);
}

/// Where a store goes that runs no code: a field, or else the instance's own dictionary, if either.
struct Destination {
  PyObject** field = nullptr;
  bool isInline = false;
  PyObject* dict = nullptr;
};

[[gnu::always_inline]] inline Destination destinationOf(PyObject* owner, PyObject* name,
                                                        bool isAsObject) {
  if (!PyUnicode_CheckExact(name)) {
    return {};
  }
  const Attribute& attribute =
      find(Py_TYPE(owner), name, isAsObject ? Access::StoreAsObject : Access::Store);
  const bool isInline = attribute.source == Attribute::kInlineValue && hasPlainValues(owner, true);
  if (isInline || attribute.source == Attribute::kSlot) {
    return {&fieldAt(owner, attribute.offset), isInline};
  }
  PyObject* dict = attribute.mayBeOwn() ? instanceDictOf(owner) : nullptr;
  const bool isPlain = dict != nullptr && PyDict_CheckExact(dict) &&
                       as<PyDictObject>(dict)->ma_values == nullptr && !isWatched(dict);
  return {.dict = isPlain ? dict : nullptr};
}

/// The equal string that the cache would know; null if there is none.
PyObject* lastingCopyOf(PyObject* name) {
  if (!PyUnicode_CheckExact(name)) {
    return nullptr;
  }
  if (_Py_IsImmortal(name)) {
    return name;
  }
  const int64_t interned =
      dictGet(interpreter(&Interpreter::cached_objects).interned_strings, name);
  // The names that CPython's own code uses are kept apart.
  return interned > 0 ? reinterpret_cast<PyObject*>(interned)
                      : static_cast<PyObject*>(_Py_hashtable_get(
                            runtime(&Runtime::cached_objects).interned_strings, name));
}

/// kCannot unless the descriptor is `type.__name__`, and the class holds that as an object.
int64_t peekNameOfClass(PyTypeObject* type, PyObject* descriptor) {
  return PyDescr_TYPE(descriptor) == &PyType_Type &&
                 PyDescr_NAME(descriptor) == &_Py_ID(__name__) &&
                 (type->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0
             ? reinterpret_cast<int64_t>(as<PyHeapTypeObject>(type)->ht_name)
             : kCannot;
}

PyObject* functionOf(PyTypeObject* type, PyObject* name) {
  PyObject* found = _PyType_Lookup(type, name);
  return found != nullptr && PyFunction_Check(found) ? found : nullptr;
}

}  // namespace

const Attribute& findAttribute(PyTypeObject* type, PyObject* name, Access access) {
  return find(type, name, access);
}

int64_t peekMember(PyObject* owner, PyObject* name) {
  if (PyType_Check(owner)) [[unlikely]] {
    const int64_t found = peekAttribute(owner, name, kPeekValue);
    return found != 0 ? found : kCannot;
  }
  const Attribute& attribute = find(Py_TYPE(owner), name, Access::Load);
  if (const int64_t own = findOwn(owner, attribute, name)) {
    return own;
  }
  const auto held = reinterpret_cast<int64_t>(attribute.value);
  if (attribute.source == Attribute::kMethod) {
    return held + 1;
  }
  return attribute.source == Attribute::kConstant || attribute.source == Attribute::kOwnClass
             ? held
             : kCannot;
}

bool canPoke(PyObject* owner, PyObject* name, bool isAsObject) {
  const Destination destination = destinationOf(owner, name, isAsObject);
  return destination.field != nullptr || destination.dict != nullptr;
}

int64_t pokeAttribute(PyObject* owner, PyObject* name, PyObject* value, int64_t isAsObject) {
  const auto [field, isInline, dict] = destinationOf(owner, name, isAsObject != 0);
  if (field == nullptr) {
    return dict != nullptr ? dictSet(dict, name, value) : kCannot;
  }
  PyObject* old = std::exchange(*field, Py_NewRef(value));
  if (isInline && old == nullptr) {
    PyDictValues* values = _PyObject_InlineValues(owner);
    _PyDictValues_AddToInsertionOrder(values, field - values->values);
  }
  return reinterpret_cast<int64_t>(old);
}

Hook findHook(PyTypeObject* type, PyObject* name, bool isStore) {
  PyObject* held = _PyType_Lookup(type, name);
  const bool hasFallback = !isStore && _PyType_Lookup(type, &_Py_ID(__getattr__)) != nullptr;
  if (isImmutable(type) || PyType_FastSubclass(type, Py_TPFLAGS_TYPE_SUBCLASS) != 0 ||
      PyType_IsSubtype(type, &PyModule_Type) != 0) {
    return {};
  }
  if (isStore ? type->tp_setattro != PyObject_GenericSetAttr : !hasGenericGetter(type)) {
    PyObject* method = isStore ? &_Py_ID(__setattr__) : &_Py_ID(__getattribute__);
    return {.function = hasFallback ? nullptr : functionOf(type, method)};
  }
  if (held == nullptr) {
    return {hasFallback ? functionOf(type, &_Py_ID(__getattr__)) : nullptr, nullptr, true};
  }
  if (hasFallback || isImmutable(Py_TYPE(held))) {
    return {};
  }
  return {functionOf(Py_TYPE(held), isStore ? &_Py_ID(__set__) : &_Py_ID(__get__)), held,
          Py_TYPE(held)->tp_descr_set == nullptr};
}

void nameMissingAttribute(PyObject* owner, PyObject* name) {
  if (PyErr_ExceptionMatches(PyExc_AttributeError) != 0) {
    auto* error = as<PyAttributeErrorObject>(PyThreadState_GetUnchecked()->current_exception);
    if (error->name == nullptr && error->obj == nullptr) {
      error->name = Py_NewRef(name);
      error->obj = Py_NewRef(owner);
    }
  }
}

int64_t peekAttribute(PyObject* owner, PyObject* name, Peek peek) {
  name = lastingCopyOf(name);
  if (name == nullptr) {
    return kCannot;
  }
  const bool isClass = PyType_Check(owner);
  const Attribute& attribute =
      isClass ? findAttribute(as<PyTypeObject>(owner), name, Access::LoadFromClass)
              : find(Py_TYPE(owner), name, Access::Load);
  if (const int64_t own = isClass ? 0 : findOwn(owner, attribute, name)) {
    return own;
  }
  const bool canBind =
      attribute.source == Attribute::kClassMethod ||
      (attribute.source == Attribute::kMethod && canBindTo(attribute.value, owner));
  if (attribute.source == Attribute::kConstant || attribute.source == Attribute::kOwnClass ||
      (canBind && peek == kPeekTest)) {
    return reinterpret_cast<int64_t>(attribute.value);
  }
  if (peek == kPeekUnbound && attribute.source == Attribute::kMethod &&
      PyFunction_Check(attribute.value)) {
    return reinterpret_cast<int64_t>(attribute.value) + 1;
  }
  if (isClass && attribute.source == Attribute::kComputed) {
    return peekNameOfClass(as<PyTypeObject>(owner), attribute.value);
  }
  return attribute.isOtherwiseMissing ? 0 : kCannot;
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

}  // namespace tierup::python

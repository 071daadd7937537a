#include "clients/python/runtime/lookup.h"

#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/objects.h"

namespace tierup::python {
namespace {

int64_t addressOrCannot(PyObject* value) {
  return value != nullptr ? reinterpret_cast<int64_t>(value) : kCannot;
}

int64_t findOnClass(PyTypeObject* type, PyObject* name) {
  if (name == &_Py_ID(__name__)) {
    const bool isOwn = (type->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0 && namesPlainly(Py_TYPE(type));
    return addressOrCannot(isOwn ? as<PyHeapTypeObject>(type)->ht_name : nullptr);
  }
  const Attribute attribute = findClassAttribute(type, name);
  return addressOrCannot(attribute.place == Attribute::kConstant ? attribute.value : nullptr);
}

/// As findQuietly, among the instance's own attributes.
int64_t findOwn(PyObject* owner, PyObject* name, const Attribute& attribute) {
  if (hasPlainValues(owner, false)) {
    return attribute.offset != 0 ? reinterpret_cast<int64_t>(fieldAt(owner, attribute.offset)) : 0;
  }
  PyObject* dict = instanceDictOf(owner);
  return dict != nullptr && PyDict_CheckExact(dict) ? dictGetName(dict, name) : kCannot;
}

}  // namespace

int64_t findQuietly(PyObject* owner, PyObject* name) {
  if (PyType_Check(owner)) {
    return findOnClass(as<PyTypeObject>(owner), name);
  }
  if (PyModule_CheckExact(owner)) {
    const bool isPublic = PyUnicode_GET_LENGTH(name) > 0 && PyUnicode_READ_CHAR(name, 0) != '_';
    PyObject** entry = isPublic ? findName(_PyModule_GetDict(owner), name) : nullptr;
    return addressOrCannot(entry != nullptr ? *entry : nullptr);
  }
  const Attribute& attribute = findAttribute(Py_TYPE(owner), name, false);
  if (const int64_t own = attribute.mayBeOwn() ? findOwn(owner, name, attribute) : 0) {
    return own;
  }
  switch (attribute.place) {
    case Attribute::kSlot:
      return addressOrCannot(fieldAt(owner, attribute.offset));
    case Attribute::kTupleItem:
      return &fieldAt(owner, attribute.offset) < _PyTuple_ITEMS(owner) + Py_SIZE(owner)
                 ? addressOrCannot(fieldAt(owner, attribute.offset))
                 : kCannot;
    case Attribute::kMethod:
      return reinterpret_cast<int64_t>(attribute.value) | kUnbound;
    case Attribute::kConstant:
    case Attribute::kOwnClass:
      return reinterpret_cast<int64_t>(attribute.value);
    default:
      return attribute.isOtherwiseMissing ? 0 : addressOrCannot(attribute.otherwise);
  }
}

int64_t findComputedName(PyObject* owner, PyObject* name) {
  const int64_t interned = _Py_IsImmortal(name) && PyUnicode_CHECK_INTERNED(name) != 0
                               ? reinterpret_cast<int64_t>(name)
                               : dictGetName(interpreter->cached_objects.interned_strings, name);
  return interned > 0 ? findQuietly(owner, reinterpret_cast<PyObject*>(interned)) : kCannot;
}

PyObject* bindFound(int64_t found, PyObject* owner) {
  auto* value = reinterpret_cast<PyObject*>(found & ~kUnbound);
  if ((found & kUnbound) == 0) {
    return Py_NewRef(value);
  }
  return PyFunction_Check(value)
             ? newMethod(value, owner)
             : withoutError(Py_TYPE(value)->tp_descr_get(value, owner, as(Py_TYPE(owner))));
}

}  // namespace tierup::python

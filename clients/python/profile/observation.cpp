#include "clients/python/profile/observation.h"

#include <algorithm>
#include <array>

namespace tierup::python {
namespace {

/// CPython does not export this type.
PyTypeObject* asciiIteratorType() {
  PyObject* iterator = PyObject_GetIter(Py_GetConstantBorrowed(Py_CONSTANT_EMPTY_STR));
  if (iterator == nullptr) {
    PyErr_Clear();
    return nullptr;
  }
  PyTypeObject* type = Py_TYPE(iterator);
  Py_DECREF(iterator);
  return type;
}

/// In the order of Kind.
const auto& types() {
  static const auto kTypes = std::to_array<PyTypeObject*>({nullptr,
                                                           &PyLong_Type,
                                                           &PyFloat_Type,
                                                           &PyBool_Type,
                                                           Py_TYPE(Py_None),
                                                           &PyUnicode_Type,
                                                           &PyList_Type,
                                                           &PyTuple_Type,
                                                           &PyDict_Type,
                                                           &PySet_Type,
                                                           &PyByteArray_Type,
                                                           &PyBytes_Type,
                                                           &PyRangeIter_Type,
                                                           &PyListIter_Type,
                                                           &PyTupleIter_Type,
                                                           asciiIteratorType(),
                                                           &PyBytesIter_Type,
                                                           &PyByteArrayIter_Type,
                                                           &PyDictIterKey_Type,
                                                           &PyDictIterValue_Type,
                                                           &PyDictIterItem_Type,
                                                           &PyEnum_Type,
                                                           &PyZip_Type});
  return kTypes;
}

}  // namespace

Kind kindOf(const Value& value) {
  const size_t index = std::ranges::find(types(), value.type()) - types().begin();
  const bool isBig = value.isObject() && value.type() == &PyLong_Type && intOf(value) == kNoInt;
  return index < types().size() && !isBig ? static_cast<Kind>(index) : Kind::Other;
}

PyTypeObject* typeOf(Kind kind) { return types()[static_cast<size_t>(kind)]; }

}  // namespace tierup::python

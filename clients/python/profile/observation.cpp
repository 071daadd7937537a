#include "clients/python/profile/observation.h"

#include <algorithm>

#include "clients/python/runtime/numbers.h"

namespace tierup::python {
namespace {

/// CPython does not export it.
PyTypeObject* asciiIteratorType() {
  PyObject* iterator = PyObject_GetIter(&_Py_STR(empty));
  PyTypeObject* type = withoutError(iterator) != nullptr ? Py_TYPE(iterator) : nullptr;
  Py_XDECREF(iterator);
  return type;
}

/// In the order of Kind.
const auto& types() {
  // clang-format off
  static const auto kTypes = std::to_array<PyTypeObject*>({
      nullptr, &PyLong_Type, &PyFloat_Type, &PyBool_Type, Py_TYPE(Py_None), &PyUnicode_Type,
      &PyList_Type, &PyTuple_Type, &PyDict_Type, &PySet_Type, &PyFrozenSet_Type, &PyByteArray_Type,
      &PyBytes_Type, &PyRange_Type, &PyDictKeys_Type, &PyDictValues_Type, &PyDictItems_Type,
      &PyRangeIter_Type, &PyListIter_Type, &PyTupleIter_Type,
      asciiIteratorType(), &PyBytesIter_Type, &PyByteArrayIter_Type, &PyDictIterKey_Type,
      &PyDictIterValue_Type, &PyDictIterItem_Type, &PySetIter_Type, &PyGen_Type,
      &PyEnum_Type, &PyZip_Type, &PyListRevIter_Type});
  // clang-format on
  static_assert(std::tuple_size_v<decltype(kTypes)> ==
                static_cast<size_t>(Kind::ReversedListIterator) + 1);
  return kTypes;
}

}  // namespace

Kind kindOfInstances(const PyTypeObject* type) {
  const auto* const found = std::ranges::find(types(), type);
  return found != types().end() ? static_cast<Kind>(found - types().begin()) : Kind::Other;
}

Kind kindOf(PyObject* object) {
  const Kind kind = object != nullptr ? kindOfInstances(Py_TYPE(object)) : Kind::Other;
  return kind == Kind::Int && intOf(object) == kNoInt ? Kind::Other : kind;
}

PyTypeObject* typeOf(Kind kind) { return types()[static_cast<size_t>(kind)]; }

}  // namespace tierup::python

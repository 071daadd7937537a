#include "clients/python/profile/observation.h"

#include <algorithm>

#include "clients/python/runtime/tables.h"
#include "clients/python/vm/numpy.h"
#include "clients/python/vm/origin.h"
#include "clients/python/vm/version.h"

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
      &PyCoro_Type, &PyDictProxy_Type,
      &PyRangeIter_Type, &PyListIter_Type, &PyTupleIter_Type,
      asciiIteratorType(), &PyBytesIter_Type, &PyByteArrayIter_Type, &PyDictIterKey_Type,
      &PyDictIterValue_Type, &PyDictIterItem_Type, &PySetIter_Type, &PyGen_Type,
      &PyEnum_Type, &PyZip_Type, &PyListRevIter_Type, &PyComplex_Type, &PyMemoryView_Type,
      &PyLong_Type});
  // clang-format on
  static_assert(std::tuple_size_v<decltype(kTypes)> == static_cast<size_t>(Kind::NumpyArray));
  return kTypes;
}

Kind kindOfNumpyType(const PyTypeObject* type) {
  constexpr std::string_view kPrefix = "numpy.";
  if ((type->tp_flags & (Py_TPFLAGS_HEAPTYPE | _Py_TPFLAGS_STATIC_BUILTIN)) != 0 ||
      !std::string_view(type->tp_name).starts_with(kPrefix)) {
    return Kind::Other;
  }
  const size_t n =
      std::ranges::find(kNumpyTypeNames, type->tp_name + kPrefix.size()) - kNumpyTypeNames.begin();
  if (n < numpyTypes.size() && numpyTypes[n] == nullptr) {
    numpyTypes[n] = const_cast<PyTypeObject*>(type);
  }
  // `longlong` is another type of the same size.
  return n < numpyTypes.size() && numpyTypes[n] == type ? static_cast<Kind>(types().size() + n)
                                                        : Kind::Other;
}

}  // namespace

Kind kindOfInstances(const PyTypeObject* type) {
  const auto* const found = std::ranges::find(types(), type);
  return found != types().end() ? static_cast<Kind>(found - types().begin())
                                : kindOfNumpyType(type);
}

Kind kindOf(PyObject* object) {
  const Kind kind = object != nullptr ? kindOfInstances(Py_TYPE(object)) : Kind::Other;
  return kind == Kind::Int && intOf(object) == kNoInt ? Kind::WideInt : kind;
}

PyTypeObject* typeOf(Kind kind) {
  if (kind < Kind::NumpyArray) {
    return types()[static_cast<size_t>(kind)];
  }
  // A profile from another process may name one that this has not seen.
  const size_t n = static_cast<size_t>(kind) - types().size();
  if (numpyTypes[n] == nullptr) {
    PyObject* found = memberOf(memberOf(PyImport_GetModuleDict(), "numpy"), kNumpyTypeNames[n]);
    if (found == nullptr || !PyType_Check(found) ||
        kindOfNumpyType(as<PyTypeObject>(found)) != kind) {
      static PyTypeObject absent{.tp_name = "object"};
      return &absent;
    }
  }
  return numpyTypes[n];
}

bool isWalkedByIndex(Kind kind) { return kind != Kind::Other && isWalkedByIndex(typeOf(kind)); }

Kind baseKindOf(const PyTypeObject* type) {
  for (const Kind kind : {Kind::List, Kind::Tuple, Kind::Dict, Kind::Str}) {
    if ((type->tp_flags & subclassFlagOf(kind)) != 0) {
      return kind;
    }
  }
  return kindOfInstances(type);
}

Kind inheritedKindOf(PyTypeObject* type, PyObject* name) {
  for (const Kind kind : {Kind::List, Kind::Tuple, Kind::Dict, Kind::Set, Kind::FrozenSet}) {
    if (PyType_IsSubtype(type, typeOf(kind)) != 0) {
      PyObject* method = _PyType_Lookup(type, name);
      return method != nullptr && method == _PyType_Lookup(typeOf(kind), name) ? kind : Kind::Other;
    }
  }
  return Kind::Other;
}

Kind lengthKindOf(PyTypeObject* type) {
  PyObject* method = _PyType_Lookup(type, &_Py_ID(__len__));
  if (method == nullptr || !Py_IS_TYPE(method, &PyWrapperDescr_Type) ||
      PyType_IsSubtype(type, PyDescr_TYPE(method)) == 0) {
    return Kind::Other;
  }
  PyTypeObject* base = PyDescr_TYPE(method);
  if (isStandardType(base, "collections.deque") || isStandardType(base, "array.array")) {
    return Kind::List;
  }
  return hasLength(kindOfInstances(base)) ? kindOfInstances(base) : Kind::Other;
}

std::optional<int> sizeOfNamedDict(PyObject* object) {
  if (!PyDict_CheckExact(object) || as<PyDictObject>(object)->_ma_watcher_tag % 256 != 0) {
    return std::nullopt;
  }
  PyDictKeysObject* keys = as<PyDictObject>(object)->ma_keys;
  const auto size = static_cast<int>(PyDict_GET_SIZE(object));
  const bool isNamed =
      size == 0 ||
      (keys->dk_kind == DICT_KEYS_UNICODE && keys->dk_nentries == size &&
       DK_LOG_SIZE(keys) == kLogSmallestKeys &&
       std::all_of(DK_UNICODE_ENTRIES(keys), DK_UNICODE_ENTRIES(keys) + size,
                   [](PyDictUnicodeEntry each) { return isLastingName(each.me_key); }));
  return isNamed ? std::optional(size) : std::nullopt;
}

}  // namespace tierup::python

// What making, testing and freeing a class's instances takes. It holds for one version of the
// class.
#pragma once

#include <algorithm>

#include "clients/python/vm/version.h"

namespace tierup::python {

struct Shape {
  /// 0 if the class has none.
  uint32_t version = 0;
  /// Its instances are only slots and inline values, and have no finalizer.
  bool isPlain = false;
  /// Its instances are only tuples, and have no finalizer.
  bool isNamedTuple = false;
  bool hasSlots = false;
  bool hasValues = false;
  /// `isHonest` has said so.
  bool isHonest = false;
  /// It is a metaclass that leaves `isinstance` and `issubclass` alone.
  bool checksPlainly = false;
  /// Those of another metaclass, if it reads its classes' attributes as usual.
  PyObject* instanceCheck = nullptr;
  PyObject* subclassCheck = nullptr;
  /// The Python `__init__`, if calling the class does nothing but allocate and run that.
  PyObject* initializer = nullptr;
};

inline std::array<Shape, 512> shapeCache;

const Shape& findShape(PyTypeObject* type);

/// Good until the next call.
inline const Shape& shapeOf(PyTypeObject* type) {
  const Shape& known = shapeCache[type->tp_version_tag % shapeCache.size()];
  return known.version == type->tp_version_tag && known.version != 0 ? known : findShape(type);
}

inline PyObject* plainInitializerOf(PyTypeObject* type) {
  return Py_TYPE(type)->tp_call == PyType_Type.tp_call ? shapeOf(type).initializer : nullptr;
}

/// The Python `__new__`, if calling the class does nothing else for an instance of that very class.
PyObject* plainCreatorOf(PyTypeObject* type);

inline bool isNamedTupleClass(PyObject* type) {
  return PyType_Check(type) && shapeOf(as<PyTypeObject>(type)).isNamedTuple;
}

inline bool hasVersion(PyTypeObject* type) {
  return type->tp_version_tag != 0 || PyUnstable_Type_AssignVersionTag(type) != 0;
}

inline bool isImmutable(const PyTypeObject* type) {
  return (type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) != 0;
}

/// Whether lookups start as `object`'s do. A `__getattr__` matters only if that finds nothing.
bool hasGenericGetter(PyTypeObject* type);

/// Whether an instance may be false.
inline bool hasTruthHandler(const PyTypeObject* type) {
  return (type->tp_as_number != nullptr && type->tp_as_number->nb_bool != nullptr) ||
         (type->tp_as_mapping != nullptr && type->tp_as_mapping->mp_length != nullptr) ||
         (type->tp_as_sequence != nullptr && type->tp_as_sequence->sq_length != nullptr);
}

/// The method that tells, if it has one.
inline PyObject* truthMethodOf(PyTypeObject* type) {
  PyObject* method = _PyType_Lookup(type, &_Py_ID(__bool__));
  return method != nullptr ? method : _PyType_Lookup(type, &_Py_ID(__len__));
}

/// The names of the instances' inline values; null if they have none. The class keeps its version
/// when these gain a name.
inline PyDictKeysObject* sharedNamesOf(PyTypeObject* type) {
  return (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) != 0
             ? as<PyHeapTypeObject>(type)->ht_cached_keys
             : nullptr;
}

/// Where instances keep their dictionary; 0 if they have none, or not in a fixed place.
inline Py_ssize_t dictOffsetOf(const PyTypeObject* type) {
  return (type->tp_flags & Py_TPFLAGS_MANAGED_DICT) != 0
             ? MANAGED_DICT_OFFSET
             : std::max<Py_ssize_t>(type->tp_dictoffset, 0);
}

/// Null if it has none.
inline PyObject* instanceDictOf(PyObject* object) {
  const Py_ssize_t offset = dictOffsetOf(Py_TYPE(object));
  return offset != 0 ? fieldAt(object, offset) : nullptr;
}

/// Whether the object has no dictionary that could hold other names than its class knows of, or,
/// for a store, that would have to hear of it.
inline bool hasPlainValues(PyObject* object, bool isStore) {
  const bool hasDict = instanceDictOf(object) != nullptr;
  if ((Py_TYPE(object)->tp_flags & Py_TPFLAGS_INLINE_VALUES) == 0) {
    return !hasDict;
  }
  return _PyObject_InlineValues(object)->valid != 0 && !(isStore && hasDict);
}

/// Whether `isinstance` need not ask its instances for their `__class__`.
bool isHonest(PyTypeObject* type);

/// `isinstance` for an object of this class, as 1 or 0; -1 if it takes Python code to tell.
int64_t isInstance(PyTypeObject* type, PyObject* classes);
/// The same for `issubclass`.
int64_t isSubclass(PyObject* type, PyObject* classes);

}  // namespace tierup::python

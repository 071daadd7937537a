// What a class says about its instances. Each answer holds for one version of the class.
#pragma once

#include <array>
#include <cstdint>

#include "clients/python/cpython.h"

namespace tierup::python {

inline PyObject*& fieldAt(PyObject* object, Py_ssize_t offset) {
  return *as<PyObject*>(as<char>(object) + offset);
}

struct Attribute {
  enum Place : uint8_t {
    /// It takes CPython's own lookup.
    kElsewhere,
    /// In the instance, at `offset`: among its inline values, or in a slot.
    kInlineValue,
    kSlot,
    /// In the instance, a tuple, at `offset` if it is that long.
    kTupleItem,
    /// In the instance's dictionary, if anywhere.
    kDictionary,
    /// The class has `value`, and the instance's values cannot hide it. It is a function or a
    /// method descriptor to bind, a function to bind to the class, or what is given as it is.
    kMethod,
    kClassMethod,
    kConstant,
    /// `value` is a `property`, whose getter or setter is now a Python function.
    kProperty,
    /// `__class__`, which is `value`.
    kOwnClass,
  };
  Place place = kElsewhere;
  int32_t offset = 0;
  PyObject* value = nullptr;
  /// What the class holds under the name, if that could come to be a descriptor unnoticed.
  PyObject* unstable = nullptr;
  /// The static or class method that holds `value`. Its `__init__` can replace that.
  PyObject* wrapper = nullptr;
  /// For an instance that lacks it: the constant that the class holds, or that there is nothing.
  PyObject* otherwise = nullptr;
  bool isOtherwiseMissing = false;

  /// Whether an instance's own dictionary, if it has one, is asked first.
  [[nodiscard]] bool mayBeOwn() const {
    return place == kInlineValue || (place >= kDictionary && place <= kConstant);
  }
};

/// The names of the instances' inline values; null if they have none. The class keeps its version
/// when these gain a name.
inline PyDictKeysObject* sharedNamesOf(PyTypeObject* type) {
  return (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) != 0
             ? as<PyHeapTypeObject>(type)->ht_cached_keys
             : nullptr;
}

/// An attribute of a class's instances. The name must be one of a code object. What the class
/// holds is right only until the shared names grow. Good until the next call.
const Attribute& findAttribute(PyTypeObject* type, PyObject* name, bool isStore);
/// An attribute of the class itself, as kConstant or kClassMethod. It also depends on the version
/// of the metaclass, and on that of a kConstant's own class.
Attribute findClassAttribute(PyTypeObject* type, PyObject* name);
/// Whether the `__name__` of this metaclass's classes is the one that CPython keeps.
bool namesPlainly(PyTypeObject* meta);
/// What `super(start, instance).name` finds for an instance of `type`, if it is a method.
PyObject* findSuperMethod(PyTypeObject* start, PyTypeObject* type, PyObject* name);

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

/// Whether an Attribute of the object's class is right for it: it has no dictionary that could
/// hold other names, or, for a store, that would have to hear of it.
inline bool hasPlainValues(PyObject* object, bool isStore) {
  const unsigned long flags = Py_TYPE(object)->tp_flags;
  if ((flags & Py_TPFLAGS_MANAGED_DICT) == 0) {
    return instanceDictOf(object) == nullptr;
  }
  const bool hasDict = _PyObject_GetManagedDict(object) != nullptr;
  if ((flags & Py_TPFLAGS_INLINE_VALUES) == 0) {
    return !hasDict;
  }
  return _PyObject_InlineValues(object)->valid != 0 && !(isStore && hasDict);
}

struct Shape {
  /// 0 if the class has none.
  uint32_t version = 0;
  /// Its instances are only slots and inline values, and have no finalizer.
  bool isPlain = false;
  /// Freeing an instance only drops what `tp_traverse` visits, in that order.
  bool isShell = false;
  bool hasSlots = false;
  bool hasValues = false;
  /// `isinstance` need not ask its instances for their `__class__`.
  bool isHonest = false;
  /// The Python `__init__`, if calling the class does nothing but allocate and run that.
  PyObject* initializer = nullptr;
  /// The static method `__new__` of a tuple's subclass, if calling the class runs nothing else.
  PyObject* tupleMaker = nullptr;
};

inline std::array<Shape, 512> shapes;
const Shape& findShape(PyTypeObject* type);

/// Good until the next call.
inline const Shape& shapeOf(PyTypeObject* type) {
  const Shape& known = shapes[type->tp_version_tag % shapes.size()];
  return known.version == type->tp_version_tag && known.version != 0 ? known : findShape(type);
}
inline PyObject* plainInitializerOf(PyTypeObject* type) {
  return Py_TYPE(type)->tp_call == PyType_Type.tp_call ? shapeOf(type).initializer : nullptr;
}

inline bool isImmutable(const PyTypeObject* type) {
  return (type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) != 0;
}

inline bool isDeque(const PyTypeObject* type) {
  return isImmutable(type) && type->tp_basicsize == sizeof(Deque) &&
         std::string_view(type->tp_name) == "collections.deque";
}

inline bool isDefaultDict(const PyTypeObject* type) {
  return isImmutable(type) && type->tp_basicsize == sizeof(DefaultDict) &&
         std::string_view(type->tp_name) == "collections.defaultdict";
}

/// Whether an instance may be false.
inline bool hasTruthHandler(const PyTypeObject* type) {
  return (type->tp_as_number != nullptr && type->tp_as_number->nb_bool != nullptr) ||
         (type->tp_as_mapping != nullptr && type->tp_as_mapping->mp_length != nullptr) ||
         (type->tp_as_sequence != nullptr && type->tp_as_sequence->sq_length != nullptr);
}

/// `isinstance`, as 1 or 0; -1 if it takes Python code to tell.
int64_t isInstance(int64_t payload, int64_t tag, PyObject* classes);

}  // namespace tierup::python

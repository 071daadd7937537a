// Where a class's instances have an attribute. Each answer holds for one version of the class, and
// all are kept in one cache, which serves translations and generic instructions alike.
#pragma once

#include "clients/python/runtime/shapes.h"

namespace tierup::python {

struct Attribute {
  enum Source : uint8_t {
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

  Source source = kElsewhere;
  /// If the instance lacks it, there is no such attribute, and no code runs to tell.
  bool isOtherwiseMissing = false;
  int32_t offset = 0;
  PyObject* value = nullptr;
  /// What the class holds under the name, if that could come to be a descriptor unnoticed.
  PyObject* unstable = nullptr;
  /// The static or class method that holds `value`. Its `__init__` can replace that.
  PyObject* wrapper = nullptr;

  /// Whether an instance's own dictionary, if it has one, is asked first.
  [[nodiscard]] bool mayBeOwn() const {
    return source == kInlineValue || (source >= kDictionary && source <= kConstant);
  }
};

enum class Access : uint8_t {
  Load,
  Store,
  /// Of the class itself: kConstant or kClassMethod. It also depends on the metaclass's version.
  LoadFromClass,
};

/// What the class holds is right only until the shared names grow. Good until the next call.
const Attribute& findAttribute(PyTypeObject* type, PyObject* name, Access access);

/// What `super(start, instance).name` finds for an instance of `type`, if it is a method.
PyObject* findSuperMethod(PyTypeObject* start, PyTypeObject* type, PyObject* name);

/// Whether the object is bound by passing the instance as its first argument.
inline bool isMethod(PyObject* value) {
  return isImmutable(Py_TYPE(value)) &&
         (Py_TYPE(value)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR) != 0;
}

}  // namespace tierup::python

// Where a class's instances have an attribute. Each answer holds for one version of the class, and
// all are kept in one cache, which serves translations and generic instructions alike.
#pragma once

#include "clients/python/runtime/shapes.h"
#include "clients/python/runtime/tables.h"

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
    /// `value` is a descriptor whose C code computes it.
    kComputed,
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

  [[nodiscard]] bool needsGenericLoad() const {
    return source == kElsewhere || source == kComputed;
  }
  /// Whether an instance's own dictionary, if it has one, is asked first.
  [[nodiscard]] bool mayBeOwn() const {
    return source == kInlineValue || (source >= kDictionary && source <= kConstant);
  }
};

enum class Access : uint8_t {
  Load,
  Store,
  /// As `object.__setattr__` does, whatever the class's own.
  StoreAsObject,
  /// Of the class itself: kConstant, kClassMethod or kComputed. It also depends on the metaclass's
  /// version.
  LoadFromClass,
};

/// What the class holds is right only until the shared names grow. Good until the next call.
const Attribute& findAttribute(PyTypeObject* type, PyObject* name, Access access);

/// What the instance has under the name: borrowed, 0 or kCannot.
inline int64_t findOwn(PyObject* owner, const Attribute& attribute, PyObject* name) {
  const bool isInPlace =
      attribute.source == Attribute::kSlot || !attribute.mayBeOwn() || hasPlainValues(owner, false);
  if (!isInPlace) {
    PyObject* dict = instanceDictOf(owner);
    const int64_t own = dict != nullptr && PyDict_CheckExact(dict) ? dictGet(dict, name) : kCannot;
    return own > 0 && isLazyImport(reinterpret_cast<PyObject*>(own)) ? kCannot : own;
  }
  const bool isThere = attribute.offset != 0 &&
                       (attribute.source != Attribute::kTupleItem ||
                        attribute.offset < Py_TYPE(owner)->tp_basicsize +
                                               (Py_SIZE(owner) * Py_TYPE(owner)->tp_itemsize));
  return isThere ? reinterpret_cast<int64_t>(fieldAt(owner, attribute.offset)) : 0;
}

/// What `peekAttribute` does about a method, which is still to be bound.
enum Peek : int64_t {
  kPeekValue,
  /// It is there, which is all that matters.
  kPeekTest,
  /// A Python function is given as its address plus 1.
  kPeekUnbound,
};

/// `getattr`, where that runs no code and makes no object: borrowed, 0 if there is no such
/// attribute, or kCannot. The name may be one that the program has computed.
int64_t peekAttribute(PyObject* owner, PyObject* name, Peek peek);

/// The same for a name from the source, with any method as its address plus 1, and kCannot if there
/// is nothing.
int64_t peekMember(PyObject* owner, PyObject* name);

/// `setattr`, or `object.__setattr__`, where that runs no code: the old value, owned; 0; or
/// kCannot.
int64_t pokeAttribute(PyObject* owner, PyObject* name, PyObject* value, int64_t isAsObject);
/// Whether that would do it.
bool canPoke(PyObject* owner, PyObject* name, bool isAsObject);

/// The Python function that CPython calls for an attribute of a class's instances.
struct Hook {
  PyObject* function = nullptr;
  /// The function is its `__get__` or `__set__`. If this is null, it takes the attribute's name.
  PyObject* descriptor = nullptr;
  /// It is called only for an instance that lacks the attribute.
  bool isFallback = false;
};

/// It has no function if there is none, or if an AttributeError from it would lead to another.
Hook findHook(PyTypeObject* type, PyObject* name, bool isStore);

/// Tells an AttributeError that is on its way what was looked for, as `getattr` does.
void nameMissingAttribute(PyObject* owner, PyObject* name);

/// What `super(start, instance).name` finds for an instance of `type`, if it is a method.
PyObject* findSuperMethod(PyTypeObject* start, PyTypeObject* type, PyObject* name);

/// Whether the object is bound by passing the instance as its first argument.
inline bool isMethod(PyObject* value) {
  return isImmutable(Py_TYPE(value)) &&
         (Py_TYPE(value)->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR) != 0;
}

}  // namespace tierup::python

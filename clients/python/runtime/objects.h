// Making and freeing objects while frames are not published. Nothing here runs Python code.
#pragma once

#include <cstdint>

#include "clients/python/value.h"

namespace tierup::python {

inline PyObject* smallInt(int64_t number) {
  return as(&_PyLong_SMALL_INTS[_PY_NSMALLNEGINTS + number]);
}
/// Whether it fits in one of CPython's digits.
inline bool isCompact(int64_t number) {
  return number > -int64_t{PyLong_BASE} && number < PyLong_BASE;
}
inline bool isSmallInt(int64_t number) {
  return number >= -_PY_NSMALLNEGINTS && number < _PY_NSMALLPOSINTS;
}
inline bool isSmallInt(const PyObject* object) {
  return object >= smallInt(-_PY_NSMALLNEGINTS) && object <= smallInt(_PY_NSMALLPOSINTS - 1);
}

// Each of these gives a new reference; or null, with no error set and no other effect.

PyObject* newInt(int64_t number);
PyObject* newFloat(double number);
/// Takes over an Object's reference.
inline PyObject* box(const Value& value) {
  if (value.isObject()) {
    return value.object();
  }
  return value.leaf == Leaf::Int ? newInt(value.bits) : newFloat(value.real());
}
/// Boxes a number to replace `old`, which may be null, and drops that or uses it again. Also null
/// if `old` is the last reference to anything but a number.
PyObject* rebox(PyObject* old, const Value& number);
/// These take over the items' references.
PyObject* newTuple(const Value* items, int64_t count);
/// For where there is no going back.
PyObject* newTupleOrDie(const Value* items, int64_t count);
PyObject* newList(const Value* items, int64_t count);
PyObject* newCell(int64_t payload, int64_t tag);
/// Of a class that plainInitializerOf accepts.
PyObject* newInstance(PyTypeObject* type);
PyObject* newRangeIterator(int64_t start, int64_t step, int64_t length);
/// Also null unless it is an exact built-in container, or its own iterator.
PyObject* newIterator(PyObject* container);
PyObject* newDict();
PyObject* newMethod(PyObject* function, PyObject* self);
/// Of a tuple's subclass. Also null unless it is a named tuple of just this many fields. The items
/// are borrowed.
PyObject* newNamedTuple(PyTypeObject* type, const Value* items, int64_t count);
/// Takes over `cells`, which may be null.
PyObject* newFunction(PyObject* code, PyObject* globals, PyObject* cells);
/// Turns a failed call's error into a plain null.
inline PyObject* withoutError(PyObject* result) {
  if (result == nullptr) {
    PyErr_Clear();
  }
  return result;
}

/// Frees an object whose count has reached zero. The parts that could run code when they go, such
/// as those with a finalizer or a weak reference, are set aside. True if nothing is.
bool freeQuietly(PyObject* object);

inline size_t setAsideCount = 0;
inline bool hasSetAside() { return setAsideCount != 0; }
/// Takes over a reference, for freeSetAside to drop.
void putAside(PyObject* object);

inline void releaseQuietly(PyObject* object) {
  if (_Py_IsImmortal(object)) {
    return;
  }
  if (hasSetAside()) [[unlikely]] {
    putAside(object);
  } else if (--object->ob_refcnt == 0) {
    freeQuietly(object);
  }
}
inline void releaseQuietly(const Value& value) {
  if (value.isObject()) {
    releaseQuietly(value.object());
  }
}

/// How often freeSetAside has run.
inline size_t finalizerRuns = 0;
/// Drops what was set aside, in order. It may run anything.
void freeSetAside();

}  // namespace tierup::python

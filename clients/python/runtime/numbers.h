// Ints and floats, which native code holds in registers until something needs the object.
#pragma once

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// Stands for an int that is not one of the others that 64 bits hold.
inline constexpr int64_t kNoInt = INT64_MIN;

int64_t wideIntOf(PyObject* number);

/// Of an int or a bool.
inline int64_t intOf(PyObject* number) {
  return _PyLong_IsCompact(as<PyLongObject>(number))
             ? _PyLong_CompactValue(as<PyLongObject>(number))
             : wideIntOf(number);
}

/// kNoInt unless it is exactly an int.
inline int64_t exactIntOf(PyObject* object) {
  return PyLong_CheckExact(object) ? intOf(object) : kNoInt;
}

inline constexpr int64_t kLeastSmallInt = -_PY_NSMALLNEGINTS;
inline constexpr int64_t kGreatestSmallInt = _PY_NSMALLPOSINTS - 1;

inline PyObject* smallInt(int64_t number) {
  return as(&_PyLong_SMALL_INTS[number - kLeastSmallInt]);
}

// These give an object with `count` references. They may reuse `donor`, which then has one more.
// They never fail: with no memory they use a reserve, and MemoryError is raised soon after.
PyObject* makeInt(int64_t number, int64_t count, PyObject* donor);
PyObject* makeFloat(double number, int64_t count);

/// The program has the object's `id`. Stock makes a number before it frees the one that is
/// replaced, so from now on neither a donor nor a box that is made late may take that address.
void noteIdOf(PyObject* object);
/// Those that only keep such an address from being used.
void freeHeldNumbers();

/// The functions of floats that native code calls, which give the C library's answers.
enum class MathFunction : uint8_t { Sin, Cos, Exp, Log, Hypotenuse, Power, FloorDivide, Modulo };

double applyMath(int64_t function, double x, double y);

}  // namespace tierup::python

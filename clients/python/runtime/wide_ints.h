// Ints that are too wide for native code's registers, and not negative, as hashes and generators of
// random numbers make them before they mask.
#pragma once

#include <optional>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

using Wide = unsigned __int128;

/// Nothing unless both ints and the result are Wide, and CPython's result would be a new object.
std::optional<Wide> operateOnWideInts(PyObject* left, PyObject* right, int64_t operation);

/// It raises if it fails.
PyObject* newWideInt(Wide number);

/// The high half of an int that native code cannot hold in two registers.
inline constexpr int64_t kNoHalf = -1;
int64_t lowHalfOf(PyObject* number);
int64_t highHalfOf(PyObject* number);
/// A new object, for a number that is not one of the shared ones.
PyObject* joinHalves(uint64_t low, uint64_t high);
uint64_t wideRemainder(uint64_t low, uint64_t high, uint64_t divisor);

}  // namespace tierup::python

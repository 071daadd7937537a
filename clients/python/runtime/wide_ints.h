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

}  // namespace tierup::python

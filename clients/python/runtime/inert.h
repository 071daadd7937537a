// Calls of built-in functions that can run nothing else, given their arguments, and so need no
// frames. They run no Python code, free nothing that the program made, and check for no signal.
#pragma once

#include <cstdint>

#include "clients/python/value.h"

namespace tierup::python {

inline constexpr int kMostInertArguments = 8;

// Each gives a new reference; or null, with no effect, if the call is not inert or would raise.

/// The arguments are borrowed, and start with `self` if the callable is not bound.
PyObject* callInert(PyObject* callable, const Value* arguments, int64_t count);
PyObject* decimalOf(int64_t number);

}  // namespace tierup::python

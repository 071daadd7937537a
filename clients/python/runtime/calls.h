// Calls from CPython into native code.
#pragma once

#include "clients/python/cpython.h"

namespace tierup::python {

/// If a function's code has native code, makes CPython's calls of it go there.
void routeCallsIfCompiled(PyObject* function);

}  // namespace tierup::python

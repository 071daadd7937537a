// Calls from CPython into native code.
#pragma once

#include "clients/python/cpython.h"

namespace tierup::python {

/// `sys.getrefcount`, as it was when the JIT was attached.
inline PyObject* getReferenceCount = nullptr;

/// If a function's code has native code, makes CPython's calls of it go there.
void routeCallsIfCompiled(PyObject* function);
bool isRouted(PyObject* function);

}  // namespace tierup::python

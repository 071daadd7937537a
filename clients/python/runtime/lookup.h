// Reading an attribute of any object, where that runs no Python code.
#pragma once

#include "clients/python/runtime/keys.h"

namespace tierup::python {

/// In what findQuietly gives: the value is a method, still to be bound to the owner.
inline constexpr int64_t kUnbound = 1;

/// The borrowed value's address, perhaps with kUnbound; 0 if there is no such attribute; or
/// kCannot. The name must be one of a code object.
int64_t findQuietly(PyObject* owner, PyObject* name);
/// The same, for any string.
int64_t findComputedName(PyObject* owner, PyObject* name);
/// A new reference to what was found, bound if need be; or null, with no error set.
PyObject* bindFound(int64_t found, PyObject* owner);

}  // namespace tierup::python

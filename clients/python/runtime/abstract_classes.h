// `isinstance` and `issubclass` with an abstract base class, from the answers that it has cached.
#pragma once

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// 1 or 0; -1 unless `check`, the metaclass's method, would only look in that cache.
int64_t askAbstractClass(PyObject* check, PyTypeObject* abstract, PyTypeObject* type,
                         bool isForInstance);

}  // namespace tierup::python

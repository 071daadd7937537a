// The hits of `functools.lru_cache` and `functools.cache`, with no tuple made for the key.
#pragma once

#include "clients/python/runtime/keys.h"

namespace tierup::python {

PyObject* findCachedResult(PyObject* callable, std::span<PyObject* const> arguments);

/// What the call gives, owned, if the callable is such a cache and has it; else null.
inline PyObject* cachedResultOf(PyObject* callable, std::span<PyObject* const> arguments) {
  return Py_TYPE(callable)->tp_basicsize == sizeof(CachedFunction)
             ? findCachedResult(callable, arguments)
             : nullptr;
}

}  // namespace tierup::python

// Calls of `functools.lru_cache` and `functools.cache`: a hit makes no tuple for its key, and a
// miss of an unbounded cache calls the function directly.
#pragma once

#include <optional>

#include "clients/python/runtime/keys.h"

namespace tierup::python {

std::optional<PyObject*> callCache(PyObject* callable, std::span<PyObject* const> arguments,
                                   PyObject* packed);

/// The call's result, or null if it raises. Nothing if the call is left to CPython. `packed` is the
/// tuple that has the arguments, if there is one.
inline std::optional<PyObject*> callIfCached(PyObject* callable,
                                             std::span<PyObject* const> arguments,
                                             PyObject* packed = nullptr) {
  return Py_TYPE(callable)->tp_basicsize == sizeof(CachedFunction)
             ? callCache(callable, arguments, packed)
             : std::nullopt;
}

}  // namespace tierup::python

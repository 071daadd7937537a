// The built-in functions that run a generator to its end, such as `sum` and `list`. They take a
// `map` or a `filter` in the same way, through callbacks.h.
//
// They resume it with an Arrival that names them, and with a sink. Its native code then does their
// step for the usual items itself, and goes on without suspending. Whatever it does not absorb, it
// yields as ever, and so does the interpreter.
#pragma once

#include <optional>

#include "clients/python/runtime/stack.h"

namespace tierup::python {

/// The sink of `sum`. That of `min` and `max` is the best item so far, and any other is the
/// container. A plain generator has no other use for `gi_origin_or_finalizer`, which points to it.
struct Sum {
  int64_t whole = 0;
  /// A float, and what rounding has taken from it.
  double high = 0;
  double low = 0;
};

enum class Consumer : uint8_t { List, Tuple, Sorted, Join, Set, Any, All, Sum, Min, Max };

/// A CALL of this consumer, whose only argument is a generator, a `map` or a `filter`.
Outcome consume(Stack s, int64_t consumer);

/// Has `min` or `max` raise its complaint about no items.
inline PyObject* refuseEmpty(PyObject* builtin) {
  return PyObject_CallOneArg(builtin, as(&_Py_SINGLETON(tuple_empty)));
}

/// For the FOR_ITER at this code unit, if it is the compiler's own loop for `any`, `all` or
/// `tuple`. Else kCalledNatively.
Arrival arrivalOfLoop(PyCodeObject* code, int unit);

}  // namespace tierup::python

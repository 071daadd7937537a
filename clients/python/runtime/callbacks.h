// The Python function of a `map`, a `filter` or a `key=`, called for each item of an iterator.
//
// Where its native code would return, it does the consumer's step itself, takes the next item of a
// list or a tuple, and starts again in the same frame. So the loop is compiled into the function.
#pragma once

#include <optional>

#include "clients/python/runtime/stack.h"

namespace tierup::python {

/// The word below a callback's frame points to this.
struct Batch {
  /// The current argument. It has a reference, as in CPython, unless the arrival is kForKeys.
  PyObject* item;
  /// Null unless it is a list's or a tuple's.
  PyObject* iterator;
  /// The list, the set, the Sum or the best result so far.
  void* sink;
};

/// Whether one frame of it can serve for the next call too.
bool canStartAgain(const Function& function);

struct Callback {
  PyObject* function;
  PyObject* iterator;

  /// Of a `map` over one iterator, or a `filter`, with a Python function.
  static std::optional<Callback> inside(PyObject* object);

  /// Both are owned. The item is null at the end, and the result if anything has raised.
  struct Call {
    PyObject* item = nullptr;
    PyObject* result = nullptr;
  };
  /// The next one whose result the function has not absorbed.
  Call next(PyThreadState* thread, Arrival arrival, void* sink) const;
};

/// The next item of a `map` or `filter` that is not absorbed. It may leave a StopIteration.
PyObject* nextThroughCallback(PyThreadState* thread, PyObject* source, Arrival arrival, void* sink);

/// `min` or `max` with a Python function as `key`. Null, with nothing raised, if there is no item.
PyObject* extremumByKey(PyThreadState* thread, PyObject* iterable, PyObject* key, bool isMin);

/// A key for the sort of this list, which gives what the Python function has given for each item,
/// in turn. Null if that raises.
PyObject* computeKeys(PyThreadState* thread, PyObject* items, PyObject* function);

}  // namespace tierup::python

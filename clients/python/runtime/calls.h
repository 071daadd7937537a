// Calls of Python functions that may have native code, from native code and from CPython.
#pragma once

#include "clients/python/runtime/frames.h"

namespace tierup::python {

/// The `vectorcall` of a function whose calls from CPython go to native code.
PyObject* callRouted(PyObject* callable, PyObject* const* arguments, size_t count,
                     PyObject* keywords);

/// Whether this is a Python function whose calls no one else has taken over.
inline bool isCalledInPlace(PyObject* callable) {
  return PyFunction_Check(callable) &&
         (as<PyFunctionObject>(callable)->vectorcall == callRouted ||
          as<PyFunctionObject>(callable)->vectorcall == state.stockVectorcall);
}

/// Calls such a function as the interpreter does: its frame takes over the references. Keyword
/// arguments follow the positional ones.
PyObject* callFunction(PyThreadState* thread, Ref callable, const Ref* arguments, size_t positional,
                       PyObject* keywords = nullptr);

/// Calls any Python function as C does, with `word` in the slot below its frame.
PyObject* callAboveWord(PyThreadState* thread, PyObject* callable, PyObject* argument, void* word,
                        Arrival arrival);

/// For a direct call that lacks room. The function and its parameters are in place for a frame at
/// the top of the data stack.
PyObject* callWithoutRoom(PyThreadState* thread, PyFrame* callee);

void routeIfCompiled(PyObject* function);

}  // namespace tierup::python

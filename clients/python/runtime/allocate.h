// New objects for native code, which fills in their fields. Each of these gives null, and raises
// nothing, if there is no memory. None runs Python code or the collector.
#pragma once

#include "clients/python/vm/cpython.h"

namespace tierup::python {

PyObject* newTuple(int64_t size);
PyObject* newList(int64_t size);
PyObject* newCell();
PyObject* newDict();
PyObject* newView(PyTypeObject* type);
/// Unlike the others, it is complete: an iterator of this type over a dictionary or a set.
PyObject* newTableIterator(PyObject* table, PyTypeObject* type);
PyObject* newMethod();
PyObject* newInstance(PyTypeObject* type);
PyObject* newRange();
PyObject* newRangeIterator();
PyObject* newListIterator();
PyObject* newTupleIterator();

/// For a tuple that an iterator uses again.
void trackAgain(PyObject* tuple);

// These two are as CPython makes them, and raise if they fail.
PyObject* newFunction(PyCodeObject* code, PyObject* globals);
/// Its frame and that frame's state are still to be filled in.
PyGenObject* newGenerator(const PyThreadState* thread, PyFunctionObject* function);

}  // namespace tierup::python

// New objects for native code, which fills in their fields. Each of these gives null, and raises
// nothing, if there is no memory. None runs Python code or the collector.
#pragma once

#include "clients/python/vm/cpython.h"

namespace tierup::python {

PyObject* newTuple(int64_t size);
/// Its items are not set.
PyObject* newList(int64_t size);
PyObject* newComplex();
/// One of numpy's numbers.
PyObject* newScalar(PyTypeObject* type);
PyObject* newCell();
PyObject* newDict();
/// Its keys are the strings that are not null, which are all different and have been hashed. Its
/// values are None.
PyObject* newNamedDict(PyObject* a, PyObject* b, PyObject* c, PyObject* d, PyObject* e);
PyObject* newNamedTuple(PyTypeObject* type, int64_t size);
/// For when no one watches functions. `module` may be null.
PyObject* newRoutedFunction(PyCodeObject* code, PyObject* globals, PyObject* builtins,
                            PyObject* module);
/// For a method that is not passed its class.
PyObject* newBuiltinMethod(PyMethodDescrObject* descriptor);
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

/// Gives a new function its version, as MAKE_FUNCTION does, and its way to native code.
void finishFunction(PyObject* object);

/// It raises if it fails. Its frame and that frame's state are still to be filled in.
PyGenObject* newGenerator(const PyThreadState* thread, PyFunctionObject* function);

}  // namespace tierup::python

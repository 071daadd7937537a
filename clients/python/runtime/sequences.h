// Exact strings, bytes, lists and tuples. Nothing here runs Python code or raises: what cannot be
// done gives null, false or kCannot, and has no effect.
#pragma once

#include "clients/python/runtime/keys.h"

namespace tierup::python {

int64_t stringContains(PyObject* text, PyObject* part);
/// Of a list or a tuple.
int64_t sequenceContains(PyObject* sequence, PyObject* item);
int64_t sequenceContainsInt(PyObject* sequence, int64_t item);
/// Makes room for one more item in a list that is full.
bool growList(PyObject* object);
bool insertAt(PyObject* object, int64_t index, PyObject* item);
PyObject* popAt(PyObject* object, int64_t index);
/// A bound is kNoInt for None.
PyObject* sliceOf(PyObject* sequence, int64_t start, int64_t stop);
PyObject* steppedSliceOf(PyObject* list, int64_t start, int64_t stop, int64_t step);
PyObject* concatenate(PyObject* left, PyObject* right);
PyObject* repeat(PyObject* sequence, int64_t times);
PyObject* characterAt(PyObject* string, int64_t index);

}  // namespace tierup::python

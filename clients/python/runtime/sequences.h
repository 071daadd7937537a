// Exact strings, bytes, lists and tuples. Nothing here runs Python code or raises: what cannot be
// done gives null, false or kCannot, and has no effect.
#pragma once

#include "clients/python/runtime/keys.h"

namespace tierup::python {

int64_t stringContains(PyObject* text, PyObject* part);
/// Of a list or a tuple.
int64_t sequenceContains(PyObject* sequence, PyObject* item);
/// Makes room for one more item.
bool growList(PyObject* list);
/// A bound is kNoInt for None.
PyObject* sliceOf(PyObject* sequence, int64_t start, int64_t stop);
PyObject* steppedSliceOf(PyObject* list, int64_t start, int64_t stop, int64_t step);
PyObject* concatenate(PyObject* left, PyObject* right);
PyObject* repeat(PyObject* sequence, int64_t times);
PyObject* decimalTextOf(int64_t number);
/// Null unless all are ASCII, and there are at least two.
PyObject* joinAscii(const Ref* strings, int64_t count);
/// Those before the first that is null.
PyObject* joinStrings(PyObject* a, PyObject* b, PyObject* c, PyObject* d, PyObject* e, PyObject* f);
PyObject* characterAt(PyObject* string, int64_t index);

}  // namespace tierup::python

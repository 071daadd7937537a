// `heapq` on items that plainLess can order. The list ends up as CPython would leave it.
#pragma once

#include "clients/python/value.h"

namespace tierup::python {

// Each gives a new reference; or null, with no effect, if it cannot. The list is exactly one.

PyObject* pushOnHeap(PyObject* list, PyObject* item);
PyObject* popFromHeap(PyObject* list);

}  // namespace tierup::python

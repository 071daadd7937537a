// The cycle collector's records, kept as CPython's own inline functions keep them. Those find the
// interpreter through a thread-local variable, and know only the collector of their headers.
#pragma once

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// Every collector has it in the same place, under a name of its own.
inline gc_generation& youngGeneration() {
  return (&interpreter(&Interpreter::gc).permanent_generation)[-NUM_GENERATIONS];
}

/// What an allocation adds to the young generation's count, and freeing takes off.
inline int weightOfAllocation() {
  return runningLayout.collector != Collector::IncrementalByTracking ? 1 : 0;
}

inline void track(PyObject* object) {
  if (runningLayout.collector != Collector::Generational) [[unlikely]] {
    return PyObject_GC_Track(object);
  }
  PyGC_Head* head = _Py_AS_GC(object);
  PyGC_Head* youngest = &youngGeneration().head;
  ++interpreter(&Interpreter::gc).heap_size;
  auto* last = reinterpret_cast<PyGC_Head*>(youngest->_gc_prev);
  last->_gc_next = reinterpret_cast<uintptr_t>(head);
  _PyGCHead_SET_PREV(head, last);
  head->_gc_next = reinterpret_cast<uintptr_t>(youngest);
  youngest->_gc_prev = reinterpret_cast<uintptr_t>(head);
}

inline void untrack(PyObject* object) {
  if (runningLayout.collector != Collector::Generational) [[unlikely]] {
    return PyObject_GC_UnTrack(object);
  }
  PyGC_Head* head = _Py_AS_GC(object);
  if (auto* next = reinterpret_cast<PyGC_Head*>(head->_gc_next)) {
    PyGC_Head* previous = _PyGCHead_PREV(head);
    previous->_gc_next = head->_gc_next;
    _PyGCHead_SET_PREV(next, previous);
    head->_gc_next = 0;
    head->_gc_prev &= _PyGC_PREV_MASK_FINALIZED;
    --interpreter(&Interpreter::gc).heap_size;
  }
}

}  // namespace tierup::python

// Freed objects that are kept for the next allocation: CPython's own lists, and ours of instances.
#pragma once

#include <array>
#include <utility>

#include "clients/python/runtime/shapes.h"

namespace tierup::python {

inline _Py_freelists& spares() { return interpreter().object_state.freelists; }

inline _Py_freelist& sparesOfIterators(bool isForList) {
  return isForList ? spares().list_iters : spares().tuple_iters;
}

/// Null if there is none.
inline PyObject* takeSpare(_Py_freelist& list) {
  auto* object = static_cast<PyObject*>(list.freelist);
  if (object != nullptr) {
    list.freelist = *as<void*>(object);
    --list.size;
    object->ob_refcnt_full = 1;
  }
  return object;
}

/// False if the list is full, or closed.
inline bool giveSpare(_Py_freelist& list, PyObject* object, Py_ssize_t most) {
  if (static_cast<size_t>(list.size) >= static_cast<size_t>(most)) {
    return false;
  }
  *as<void*>(object) = std::exchange(list.freelist, object);
  ++list.size;
  return true;
}

// As CPython's own, which find the interpreter through a thread-local variable.

inline void track(PyObject* object) {
  PyGC_Head* head = _Py_AS_GC(object);
  PyGC_Head* youngest = interpreter().gc.generation0;
  auto* last = reinterpret_cast<PyGC_Head*>(youngest->_gc_prev);
  _PyGCHead_SET_NEXT(last, head);
  _PyGCHead_SET_PREV(head, last);
  _PyGCHead_SET_NEXT(head, youngest);
  youngest->_gc_prev = reinterpret_cast<uintptr_t>(head);
  ++interpreter().gc.heap_size;
}

inline void untrack(PyObject* object) {
  PyGC_Head* head = _Py_AS_GC(object);
  if (head->_gc_next != 0) {
    _PyGCHead_SET_NEXT(_PyGCHead_PREV(head), _PyGCHead_NEXT(head));
    _PyGCHead_SET_PREV(_PyGCHead_NEXT(head), _PyGCHead_PREV(head));
    head->_gc_next = 0;
    head->_gc_prev &= _PyGC_PREV_MASK_FINALIZED;
    --interpreter().gc.heap_size;
  }
}

/// Instances with no values, whose bytes are right for one version of one class.
struct SpareInstances {
  static constexpr Py_ssize_t kMost = 64;
  uint32_t version = 0;
  /// From the start of the allocation to the object.
  uint32_t prefix = 0;
  _Py_freelist list{};

  void clear() {
    while (PyObject* object = takeSpare(list)) {
      PyObject_Free(as<char>(object) - prefix);
    }
  }
};
inline std::array<SpareInstances, 64> spareInstances;

inline SpareInstances& sparesOf(const Shape& shape) {
  return spareInstances[shape.version % spareInstances.size()];
}

/// Null if there is none, or if the allocation is the one that schedules a collection.
inline PyObject* takeSpareInstance(PyTypeObject* type, const Shape& shape) {
  SpareInstances& spare = sparesOf(shape);
  gc_generation& young = interpreter().gc.generations[0];
  PyObject* object = spare.version == shape.version && young.count < young.threshold
                         ? takeSpare(spare.list)
                         : nullptr;
  if (object != nullptr) {
    ++young.count;
    Py_INCREF(type);
    track(object);
  }
  return object;
}

inline bool giveSpareInstance(PyObject* object, const Shape& shape) {
  if (shape.hasValues) {
    // A class's first instances have more room than its later ones, whose layout code relies on.
    const PyDictKeysObject* names = sharedNamesOf(Py_TYPE(object));
    if (names->dk_usable > 1 ||
        _PyObject_InlineValues(object)->capacity != names->dk_nentries + names->dk_usable) {
      return false;
    }
  }
  SpareInstances& spare = sparesOf(shape);
  if (spare.version != shape.version) {
    spare.clear();
    spare.version = shape.version;
    spare.prefix = _PyType_PreHeaderSize(Py_TYPE(object));
  }
  if (!giveSpare(spare.list, object, SpareInstances::kMost)) {
    return false;
  }
  _Py_AS_GC(object)->_gc_prev = 0;
  int& young = interpreter().gc.generations[0].count;
  young -= young > 0 ? 1 : 0;
  return true;
}

}  // namespace tierup::python

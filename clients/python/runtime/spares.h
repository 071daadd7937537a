// Freed objects that are kept for the next allocation: CPython's own lists, and ours.
#pragma once

#include <array>
#include <utility>

#include "clients/python/runtime/shapes.h"
#include "clients/python/vm/collector.h"

namespace tierup::python {

inline _Py_freelists& spares() { return interpreter(&Interpreter::object_state).freelists; }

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

/// How many objects each list of our own may have.
inline constexpr Py_ssize_t kMostSpares = 64;

/// `prefix` is the distance from the start of an allocation to its object.
inline void freeAll(_Py_freelist& list, size_t prefix, void (*release)(void*) = PyObject_Free) {
  while (PyObject* object = takeSpare(list)) {
    release(as<char>(object) - prefix);
  }
}

// Our lists stand in for the allocator, so they keep the collector's count as it does.

/// Null if there is none, or if the allocation is the one that schedules a collection.
inline PyObject* takeCollectable(_Py_freelist& list) {
  gc_generation& young = youngGeneration();
  PyObject* object = young.count < young.threshold ? takeSpare(list) : nullptr;
  if (object != nullptr) {
    young.count += weightOfAllocation();
    track(object);
  }
  return object;
}

inline bool giveCollectable(_Py_freelist& list, PyObject* object) {
  if (!giveSpare(list, object, kMostSpares)) {
    return false;
  }
  _Py_AS_GC(object)->_gc_prev = 0;
  int& young = youngGeneration().count;
  young -= young > 0 ? weightOfAllocation() : 0;
  return true;
}

/// Instances with no values, whose bytes are right for one version of one class.
struct SpareInstances {
  uint32_t version = 0;
  uint32_t prefix = 0;
  _Py_freelist list{};

  void clear() { freeAll(list, prefix); }
};
inline std::array<SpareInstances, 64> spareInstances;

inline SpareInstances& sparesOf(const Shape& shape) {
  return spareInstances[shape.version % spareInstances.size()];
}

inline PyObject* takeSpareInstance(PyTypeObject* type, const Shape& shape) {
  SpareInstances& spare = sparesOf(shape);
  PyObject* object = spare.version == shape.version ? takeCollectable(spare.list) : nullptr;
  if (object != nullptr) {
    Py_INCREF(type);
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
  return giveCollectable(spare.list, object);
}

/// The memory of objects of built-in types that CPython keeps no list of, by their size in words.
inline std::array<_Py_freelist, 64> spareBlocks;
/// Ints of several digits, by their number.
inline std::array<_Py_freelist, 6> spareInts;

/// An int that has only its header; null if there is no memory.
inline PyObject* allocateInt(int digits) {
  if (PyObject* spare = takeSpare(spareInts[digits])) {
    return spare;
  }
  auto* object = static_cast<PyObject*>(
      PyObject_Malloc(offsetof(PyLongObject, long_value.ob_digit) + (digits * sizeof(digit))));
  if (object != nullptr) {
    object->ob_refcnt_full = 1;
    Py_SET_TYPE(object, &PyLong_Type);
  }
  return object;
}

/// The object is tracked, and has only its header. It may be null, as for `takeCollectable`.
template <typename Object>
Object* takeSpareBlock(PyTypeObject* type, size_t bytes = sizeof(Object)) {
  const size_t words = bytes / sizeof(void*);
  PyObject* object = words < spareBlocks.size() ? takeCollectable(spareBlocks[words]) : nullptr;
  if (object != nullptr) {
    Py_SET_TYPE(object, type);
  }
  return as<Object>(object);
}

/// Frees an object that is not tracked, and holds nothing.
inline void giveSpareBlock(PyObject* object, size_t bytes) {
  const size_t words = bytes / sizeof(void*);
  if (words >= spareBlocks.size() || !giveCollectable(spareBlocks[words], object)) {
    PyObject_GC_Del(object);
  }
}

/// Lists' arrays of items, by their capacity.
inline std::array<_Py_freelist, 25> spareItems;

/// Null if there is no memory. The capacity is not 0.
inline PyObject** allocateItems(size_t capacity) {
  void* spare = capacity < spareItems.size() ? takeSpare(spareItems[capacity]) : nullptr;
  return static_cast<PyObject**>(spare != nullptr ? spare
                                                  : PyMem_Malloc(capacity * sizeof(PyObject*)));
}

inline void freeItems(PyObject** items, size_t capacity) {
  const bool isKept = capacity != 0 && capacity < spareItems.size() &&
                      giveSpare(spareItems[capacity], as(items), kMostSpares);
  if (!isKept && items != nullptr) {
    PyMem_Free(static_cast<void*>(items));
  }
}

/// ASCII strings that were not interned, by their length.
inline std::array<_Py_freelist, 32> spareStrings;

inline char* charactersOf(PyObject* ascii) { return as<char>(as<PyASCIIObject>(ascii) + 1); }

/// As PyUnicode_New, but for raising.
inline PyObject* allocateAscii(size_t length) {
  PyObject* spare = length < spareStrings.size() ? takeSpare(spareStrings[length]) : nullptr;
  if (spare == nullptr) {
    return withoutError(PyUnicode_New(static_cast<Py_ssize_t>(length), '~'));
  }
  as<PyASCIIObject>(spare)->hash = -1;
  return spare;
}

inline void freeString(PyObject* string) {
  if (!PyUnicode_IS_COMPACT_ASCII(string) || PyUnicode_CHECK_INTERNED(string) != 0) {
    return PyUnicode_Type.tp_dealloc(string);
  }
  const auto length = static_cast<size_t>(PyUnicode_GET_LENGTH(string));
  if (length >= spareStrings.size() || !giveSpare(spareStrings[length], string, kMostSpares / 4)) {
    PyObject_Free(string);
  }
}

inline size_t sizeOfGenerator(const PyCodeObject* code) {
  return offsetof(PyGenObject, gi_iframe) + (code->co_framesize * sizeof(Ref));
}

/// Gives all of our own spare objects back to the allocator.
inline void freeSpares() {
  for (SpareInstances& each : spareInstances) {
    each.clear();
  }
  for (_Py_freelist& list : spareBlocks) {
    freeAll(list, sizeof(PyGC_Head));
  }
  for (_Py_freelist& list : spareInts) {
    freeAll(list, 0);
  }
  for (_Py_freelist& list : spareStrings) {
    freeAll(list, 0);
  }
  for (_Py_freelist& list : spareItems) {
    freeAll(list, 0, PyMem_Free);
  }
}

}  // namespace tierup::python

// Every comparison is made before anything moves, since the last of them may be the one that fails.
#include "clients/python/runtime/heaps.h"

#include "clients/python/runtime/containers.h"

namespace tierup::python {
namespace {

Py_ssize_t parentOf(Py_ssize_t position) { return (position - 1) / 2; }

/// Most heaps hold pairs whose first items differ.
int64_t precedes(PyObject* left, PyObject* right) {
  if (PyTuple_CheckExact(left) && PyTuple_CheckExact(right) && Py_SIZE(left) > 0 &&
      Py_SIZE(right) > 0) {
    PyObject* x = PyTuple_GET_ITEM(left, 0);
    PyObject* y = PyTuple_GET_ITEM(right, 0);
    if (PyFloat_CheckExact(x) && PyFloat_CheckExact(y) &&
        __builtin_islessgreater(PyFloat_AS_DOUBLE(x), PyFloat_AS_DOUBLE(y))) {
      return PyFloat_AS_DOUBLE(x) < PyFloat_AS_DOUBLE(y) ? 1 : 0;
    }
    const int64_t first = intOf(Value::of(x));
    const int64_t second = intOf(Value::of(y));
    if (first != second && first != kNoInt && second != kNoInt) {
      return first < second ? 1 : 0;
    }
  }
  return plainLess(left, right);
}

}  // namespace

PyObject* pushOnHeap(PyObject* list, PyObject* item) {
  const Py_ssize_t size = Py_SIZE(list);
  Py_ssize_t place = size;
  for (; place > 0; place = parentOf(place)) {
    const int64_t rises = precedes(item, PyList_GET_ITEM(list, parentOf(place)));
    if (rises == kCannot) {
      return nullptr;
    }
    if (rises == 0) {
      break;
    }
  }
  // The capacity is -1 during a sort.
  if (size >= as<PyListObject>(list)->allocated && !growList(list)) {
    return nullptr;
  }
  PyObject** items = _PyList_ITEMS(list);
  for (Py_ssize_t hole = size; hole != place; hole = parentOf(hole)) {
    items[hole] = items[parentOf(hole)];
  }
  items[place] = Py_NewRef(item);
  Py_SET_SIZE(list, size + 1);
  return Py_None;
}

// The smaller children move up along a path to a leaf, and the last item rises from there.
PyObject* popFromHeap(PyObject* list) {
  const Py_ssize_t size = Py_SIZE(list) - 1;
  if (size < 0) {
    return nullptr;
  }
  PyObject** items = _PyList_ITEMS(list);
  Py_ssize_t place = 0;
  for (Py_ssize_t child = 1; child < size; child = (2 * place) + 1) {
    const int64_t isLeft = child + 1 < size ? precedes(items[child], items[child + 1]) : 1;
    if (isLeft == kCannot) {
      return nullptr;
    }
    place = child + 1 - isLeft;
  }
  for (; place > 0; place = parentOf(place)) {
    const int64_t rises = precedes(items[size], items[place]);
    if (rises == kCannot) {
      return nullptr;
    }
    if (rises == 0) {
      break;
    }
  }
  PyObject* carried = items[size];
  for (; place > 0; place = parentOf(place)) {
    std::swap(carried, items[place]);
  }
  PyObject* least = std::exchange(items[0], carried);
  if (size < as<PyListObject>(list)->allocated / 2) [[unlikely]] {
    // CPython shrinks a list that is less than half full.
    items[size] = Py_None;
    if (PyList_SetSlice(list, size, size + 1, nullptr) == 0) {
      return least;
    }
    PyErr_Clear();
  }
  Py_SET_SIZE(list, size);
  return least;
}

}  // namespace tierup::python

#include "clients/python/runtime/allocate.h"

#include "clients/python/runtime/reserve.h"
#include "clients/python/runtime/spares.h"

namespace tierup::python {
namespace {

PyObject* newUntracked(_Py_freelist& list, PyTypeObject* type) {
  PyObject* object = takeSpare(list);
  return object != nullptr ? object : makeOrDropBallast([&] { return _PyObject_New(type); });
}

PyObject* newSequenceIterator(bool isForList) {
  PyObject* object = takeSpare(sparesOfIterators(isForList));
  if (object == nullptr) {
    object = makeOrDropBallast(
        [&] { return _PyObject_GC_New(isForList ? &PyListIter_Type : &PyTupleIter_Type); });
  }
  if (object != nullptr) {
    as<SequenceIterator>(object)->index = 0;
    as<SequenceIterator>(object)->sequence = nullptr;
    track(object);
  }
  return object;
}

}  // namespace

PyObject* newTuple(int64_t size) {
  PyObject* tuple =
      size > 0 && size <= PyTuple_MAXSAVESIZE ? takeSpare(spares().tuples[size - 1]) : nullptr;
  if (tuple == nullptr) {
    return makeOrDropBallast([&] { return PyTuple_New(size); });
  }
  _PyTuple_RESET_HASH_CACHE(tuple);
  track(tuple);
  return tuple;
}

PyObject* newList(int64_t size) {
  auto* list = as<PyListObject>(size == 0 ? takeSpare(spares().lists) : nullptr);
  if (list == nullptr) {
    return makeOrDropBallast([&] { return PyList_New(size); });
  }
  Py_SET_SIZE(list, 0);
  list->ob_item = nullptr;
  list->allocated = 0;
  track(as(list));
  return as(list);
}

PyObject* newCell() {
  return makeOrDropBallast([&] { return PyCell_New(nullptr); });
}

PyObject* newMethod() {
  // But for its two parts, a spare one is as it was when it was freed.
  PyObject* method = takeSpare(spares().pymethodobjects);
  if (method == nullptr) {
    return makeOrDropBallast([&] { return PyMethod_New(Py_None, Py_None); });
  }
  track(method);
  return method;
}

PyObject* newInstance(PyTypeObject* type) {
  const Shape& shape = shapeOf(type);
  PyObject* object = shape.isPlain ? takeSpareInstance(type, shape) : nullptr;
  return object != nullptr ? object
                           : makeOrDropBallast([&] { return PyType_GenericAlloc(type, 0); });
}

PyObject* newRange() { return newUntracked(spares().ranges, &PyRange_Type); }
PyObject* newRangeIterator() { return newUntracked(spares().range_iters, &PyRangeIter_Type); }
PyObject* newListIterator() { return newSequenceIterator(true); }
PyObject* newTupleIterator() { return newSequenceIterator(false); }

void trackAgain(PyObject* tuple) { track(tuple); }

}  // namespace tierup::python

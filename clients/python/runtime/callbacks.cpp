#include "clients/python/runtime/callbacks.h"

#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/consumers.h"

namespace tierup::python {
namespace {

PyObject* nextPassing(PyThreadState* thread, const Callback& test, Arrival arrival, void* sink) {
  for (;;) {
    const auto [item, result] =
        test.next(thread, arrival == kForList ? kForFilteredList : kForFilter, sink);
    const int passes = result != nullptr ? PyObject_IsTrue(result) : -1;
    Py_XDECREF(result);
    if (passes > 0) {
      return item;
    }
    Py_XDECREF(item);
    if (passes < 0) {
      return nullptr;
    }
  }
}

/// Hands a sort its keys, which are ready, the last first, in a list that no one else has.
PyObject* takeKey(PyObject* keys, PyObject* /*item*/) {
  Py_SET_SIZE(keys, Py_SIZE(keys) - 1);
  return as<PyListObject>(keys)->ob_item[Py_SIZE(keys)];
}

}  // namespace

bool canStartAgain(const Function& function) {
  const PyCodeObject* code = function.code;
  return code->co_argcount == 1 && code->co_nlocals == 1 && code->co_ncellvars == 0 &&
         function.isCallable && !function.isGenerator && !function.assignsFirstParameter;
}

std::optional<Callback> Callback::inside(PyObject* object) {
  Callback callback{Py_None, nullptr};
  if (Py_IS_TYPE(object, &PyFilter_Type)) {
    callback = {as<Filter>(object)->function, as<Filter>(object)->iterator};
  } else if (Py_IS_TYPE(object, &PyMap_Type) && Py_SIZE(as<Map>(object)->iterators) == 1) {
    callback = {as<Map>(object)->function, PyTuple_GET_ITEM(as<Map>(object)->iterators, 0)};
  }
  return PyFunction_Check(callback.function) ? std::optional(callback) : std::nullopt;
}

Callback::Call Callback::next(PyThreadState* thread, Arrival arrival, void* sink) const {
  const bool isOfSequence =
      Py_IS_TYPE(iterator, &PyListIter_Type) || Py_IS_TYPE(iterator, &PyTupleIter_Type);
  Batch batch{PyIter_Next(iterator), isOfSequence ? iterator : nullptr, sink};
  if (batch.item == nullptr) {
    return {};
  }
  if (arrival == kForKeys) {
    Py_DECREF(batch.item);
  }
  const Demand demand(function, arrival);
  PyObject* result = callAboveWord(thread, function, batch.item, &batch, arrival);
  return {batch.item, result};
}

PyObject* nextThroughCallback(PyThreadState* thread, PyObject* source, Arrival arrival,
                              void* sink) {
  const std::optional<Callback> callback = Callback::inside(source);
  if (!callback) {
    return Py_TYPE(source)->tp_iternext(source);
  }
  if (Py_IS_TYPE(source, &PyFilter_Type)) {
    return nextPassing(thread, *callback, arrival, sink);
  }
  const auto [item, result] = callback->next(thread, arrival, sink);
  Py_XDECREF(item);
  return result;
}

// It drops things in the order that the builtin does.
PyObject* extremumByKey(PyThreadState* thread, PyObject* iterable, PyObject* key, bool isMin) {
  const Callback callback{key, PyObject_GetIter(iterable)};
  if (callback.iterator == nullptr) {
    return nullptr;
  }
  Callback::Call best = callback.next(thread, kCalledNatively, nullptr);
  while (best.result != nullptr && thread->current_exception == nullptr) {
    const Callback::Call call = callback.next(thread, isMin ? kForMin : kForMax, best.result);
    if (call.item == nullptr) {
      break;
    }
    const int isBetter = call.result != nullptr ? PyObject_RichCompareBool(call.result, best.result,
                                                                           isMin ? Py_LT : Py_GT)
                                                : -1;
    const auto [item, result] = isBetter > 0 ? std::exchange(best, call) : call;
    Py_XDECREF(isBetter != 0 ? result : item);
    Py_DECREF(isBetter != 0 ? item : result);
  }
  Py_XDECREF(best.result);
  if (thread->current_exception != nullptr) {
    Py_CLEAR(best.item);
  }
  Py_DECREF(callback.iterator);
  return best.item;
}

PyObject* computeKeys(PyThreadState* thread, PyObject* items, PyObject* function) {
  static PyMethodDef definition{"key", takeKey, METH_O, nullptr};
  const Callback key{function, PyObject_GetIter(items)};
  PyObject* keys = key.iterator != nullptr ? PyList_New(Py_SIZE(items)) : nullptr;
  if (keys == nullptr) {
    Py_XDECREF(key.iterator);
    return nullptr;
  }
  Py_SET_SIZE(keys, 0);
  // So `gc.get_objects` leads to neither list.
  PyObject_GC_UnTrack(keys);
  PyObject_GC_UnTrack(key.iterator);
  while (PyObject* each = key.next(thread, kForKeys, keys).result) {
    _PyList_AppendTakeRef(as<PyListObject>(keys), each);
  }
  PyObject_GC_Track(key.iterator);
  Py_DECREF(key.iterator);
  PyObject* taker =
      thread->current_exception == nullptr ? PyCFunction_New(&definition, keys) : nullptr;
  if (taker != nullptr) {
    PyObject_GC_UnTrack(taker);
    PyList_Reverse(keys);
  }
  Py_DECREF(keys);
  return taker;
}

}  // namespace tierup::python

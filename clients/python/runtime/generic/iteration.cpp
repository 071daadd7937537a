// Iterators, and both sides of a generator or a coroutine.
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/generic.h"

namespace tierup::python::generic {
namespace {

Outcome goOnOrJump(Stack s, bool jumps) {
  state.hasJumped = jumps;
  if (!isCurrent(s.frame)) {
    return kStop;
  }
  return jumps ? kJump : kGoOn;
}

}  // namespace

Outcome getIterator(Stack s, int64_t) { return s.give(1, PyObject_GetIter(s.peek(1))); }

Outcome getDelegate(Stack s, int64_t arg) {
  if (PyCoro_CheckExact(s.peek(1)) &&
      (s.code()->co_flags & (CO_COROUTINE | CO_ITERABLE_COROUTINE)) == 0) {
    PyErr_SetString(PyExc_TypeError,
                    "cannot 'yield from' a coroutine object in a non-coroutine generator");
    return s.fail(1);
  }
  return PyCoro_CheckExact(s.peek(1)) || PyGen_CheckExact(s.peek(1)) ? kGoOn : getIterator(s, arg);
}

Outcome getAwaitable(Stack s, int64_t arg) {
  PyObject* operand = s.peek(1);
  if (PyCoro_CheckExact(operand) && as<PyGenObject>(operand)->gi_frame_state == FRAME_CREATED &&
      PyStackRef_RefcountOnObject(*s.at(1)) != 0) {
    return kGoOn;
  }
  return s.give(1, _PyEval_GetAwaitable(operand, static_cast<int>(arg)));
}

Outcome getAsyncIterator(Stack s, int64_t) {
  const PyTypeObject* type = Py_TYPE(s.peek(1));
  if (type->tp_as_async == nullptr || type->tp_as_async->am_aiter == nullptr) {
    PyErr_Format(PyExc_TypeError,
                 "'async for' requires an object with __aiter__ method, got %.100s", type->tp_name);
    return s.fail(1);
  }
  PyObject* iterator = type->tp_as_async->am_aiter(s.peek(1));
  s.drop(1);
  type = iterator != nullptr ? Py_TYPE(iterator) : nullptr;
  if (type != nullptr && (type->tp_as_async == nullptr || type->tp_as_async->am_anext == nullptr)) {
    PyErr_Format(PyExc_TypeError,
                 "'async for' received an object from __aiter__ that does not implement "
                 "__anext__: %.100s",
                 type->tp_name);
    Py_CLEAR(iterator);
  }
  return s.give(0, iterator);
}

Outcome getAsyncNext(Stack s, int64_t) { return s.give(0, _PyEval_GetANext(s.peek(1))); }

Outcome iterate(Stack s, int64_t) {
  PyObject* iterator = s.peek(1);
  PyObject* item = nullptr;
  if (PyGen_CheckExact(iterator) && isResumable(iterator)) {
    item = resume(s.thread, as<PyGenObject>(iterator), Py_None, kCalledNatively);
    if (item == nullptr) {
      return kStop;
    }
    if (!isResumable(iterator)) {
      Py_CLEAR(item);
    }
  } else if (Py_TYPE(iterator)->tp_iternext == nullptr) {
    PyErr_Format(PyExc_TypeError, "'%.100s' object is not an iterator", Py_TYPE(iterator)->tp_name);
    return kStop;
  } else {
    item = Py_TYPE(iterator)->tp_iternext(iterator);
    if (item == nullptr && s.thread->current_exception != nullptr) {
      if (PyErr_ExceptionMatches(PyExc_StopIteration) == 0) {
        return kStop;
      }
      _PyEval_MonitorRaise(s.thread, s.frame, s.frame->instr_ptr);
      PyErr_Clear();
    }
  }
  if (item != nullptr) {
    s.push(item);
  }
  return goOnOrJump(s, item == nullptr);
}

Outcome sendToDelegate(Stack s, int64_t) {
  PyObject* delegate = s.peek(2);
  PyObject* result = nullptr;
  bool isOver = false;
  if ((PyGen_CheckExact(delegate) || PyCoro_CheckExact(delegate)) && isResumable(delegate)) {
    result = resume(s.thread, as<PyGenObject>(delegate), s.take(), kCalledNatively);
    isOver = !isResumable(delegate);
  } else {
    result = s.peek(1) == Py_None && PyIter_Check(delegate) != 0
                 ? Py_TYPE(delegate)->tp_iternext(delegate)
                 : PyObject_CallMethodOneArg(delegate, &_Py_ID(send), s.peek(1));
    if (result == nullptr && PyErr_ExceptionMatches(PyExc_StopIteration) != 0) {
      _PyEval_MonitorRaise(s.thread, s.frame, s.frame->instr_ptr);
    }
    isOver = result == nullptr && _PyGen_FetchStopIterationValue(&result) == 0;
    s.drop(1);
  }
  if (result == nullptr) {
    return kStop;
  }
  s.push(result);
  return goOnOrJump(s, isOver);
}

int64_t yieldValue(Stack s, int64_t arg) {
  if (s.frame->return_offset == kLent) {
    return stoppedAt(Stage::Start);
  }
  PyObject* value = s.take();
  PyGenObject* generator = _PyGen_GetGeneratorFromFrame(s.frame);
  ++s.frame->instr_ptr;
  generator->gi_frame_state = static_cast<int8_t>(FRAME_SUSPENDED + arg);
  s.thread->exc_info = std::exchange(generator->gi_exc_state.previous_item, nullptr);
  unlink(s.thread, s.frame);
  s.frame->previous = nullptr;
  s.frame->return_offset = 0;
  return reinterpret_cast<int64_t>(value);
}

}  // namespace tierup::python::generic

// Iterators, and both sides of a generator or a coroutine.
#include "clients/python/runtime/callbacks.h"
#include "clients/python/runtime/completion.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/generic.h"

namespace tierup::python::generic {
namespace {

[[gnu::always_inline]] inline Outcome goOnOrJump(Stack s, bool jumps) {
  state.hasJumped = jumps;
  if (!isCurrent(s.frame)) {
    return kStop;
  }
  return jumps ? kJump : kGoOn;
}

[[gnu::noinline]] Outcome iterateOther(Stack s, PyObject* iterator) {
  Ref* index = s.index();
  if (index == nullptr && Py_TYPE(iterator)->tp_iternext == nullptr) {
    PyErr_Format(PyExc_TypeError, "'%.100s' object is not an iterator", Py_TYPE(iterator)->tp_name);
    return kStop;
  }
  PyObject* item = index != nullptr
                       ? nextByIndex(iterator, *index)
                       : nextThroughCallback(s.thread, iterator, kCalledNatively, nullptr);
  if (item != nullptr) {
    s.push(item);
  } else if (s.thread->current_exception != nullptr && !clearEndOfIteration(s)) {
    return kStop;
  }
  return goOnOrJump(s, item == nullptr);
}

/// Whether sending None to this awaitable just resumes its asynchronous generator.
bool resumesGenerator(const AsyncSend& awaitable) {
  return isResumable(as(awaitable.generator)) &&
         (awaitable.state == AsyncSend::kRunning ||
          (awaitable.state == AsyncSend::kNew && awaitable.sent == nullptr &&
           awaitable.generator->ag_running_async == 0));
}

/// An item needs no StopIteration to carry it.
Outcome resumeAsyncGenerator(Stack s, AsyncSend& awaitable) {
  PyAsyncGenObject* generator = awaitable.generator;
  awaitable.state = AsyncSend::kRunning;
  generator->ag_running_async = 1;
  PyObject* result = resumeFrame(s.thread, as<PyGenObject>(generator), Py_None, kCalledNatively);
  if (result != nullptr && !isResumable(as(generator))) {
    result = nullptr;
    PyErr_SetNone(PyExc_StopAsyncIteration);
  }
  const bool isOver = result == nullptr || isAsyncItem(result);
  if (isOver) {
    awaitable.state = AsyncSend::kClosed;
    generator->ag_running_async = 0;
  }
  if (result == nullptr) {
    if (PyErr_ExceptionMatches(PyExc_StopAsyncIteration) != 0 ||
        PyErr_ExceptionMatches(PyExc_GeneratorExit) != 0) {
      generator->ag_closed = 1;
    }
    return s.fail(1);
  }
  if (isOver) {
    Py_SETREF(result, Py_NewRef(as<AsyncItem>(result)->value));
  }
  return s.replace(1, result) ? goOnOrJump(s, isOver) : kStop;
}

[[gnu::noinline]] Outcome sendToOther(Stack s, PyObject* delegate) {
  if (PyAsyncGenASend_CheckExact(delegate) && s.peek(1) == Py_None &&
      resumesGenerator(*as<AsyncSend>(delegate))) {
    return resumeAsyncGenerator(s, *as<AsyncSend>(delegate));
  }
  if (PyGen_CheckExact(delegate) && as<PyGenObject>(delegate)->gi_frame_state > FRAME_EXECUTING &&
      s.peek(1) == Py_None) {
    return goOnOrJump(s, true);
  }
  if (Ref* index = s.peek(1) == Py_None ? s.index(1) : nullptr) {
    PyObject* item = nextByIndex(delegate, *index);
    // At the end, the None that was sent is the result.
    return (item != nullptr ? s.replace(1, item) : s.thread->current_exception == nullptr)
               ? goOnOrJump(s, item == nullptr)
               : s.fail(1);
  }
  PyObject* result = nullptr;
  const bool isOver =
      sendToIterator(s.thread, s.frame, delegate, s.peek(1), &result) == PYGEN_RETURN;
  return s.replace(1, result) ? goOnOrJump(s, isOver) : kStop;
}

}  // namespace

Outcome getIterator(Stack s, int64_t) {
  const PyTypeObject* type = Py_TYPE(s.peek(1));
  if (isWalkedByIndex(type)) {
    s.push(PyStackRef_TagInt(0));
    return kGoOn;
  }
  const bool staysAsItIs = kHasIndexSlot && type->tp_iter == PyObject_SelfIter;
  if (!staysAsItIs && !s.replace(1, PyObject_GetIter(s.peek(1)))) {
    return s.raised();
  }
  s.pushNoIndex();
  return s.goOn();
}

Outcome getDelegate(Stack s, int64_t arg) {
  if (PyCoro_CheckExact(s.peek(1)) &&
      (s.code()->co_flags & (CO_COROUTINE | CO_ITERABLE_COROUTINE)) == 0) {
    PyErr_SetString(PyExc_TypeError,
                    "cannot 'yield from' a coroutine object in a non-coroutine generator");
    return s.fail(1);
  }
  if (!PyCoro_CheckExact(s.peek(1)) && !PyGen_CheckExact(s.peek(1))) {
    return getIterator(s, arg);
  }
  s.pushNoIndex();
  return kGoOn;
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
  PyObject* iterator = s.iterator();
  if (!PyGen_CheckExact(iterator) || !isResumable(iterator)) {
    return iterateOther(s, iterator);
  }
  PyObject* item = resume(s.thread, as<PyGenObject>(iterator), Py_None, kCalledNatively);
  if (item == nullptr) {
    return kStop;
  }
  const bool isOver = !isResumable(iterator);
  isOver ? Py_DECREF(item) : s.push(item);
  return goOnOrJump(s, isOver);
}

Outcome sendToDelegate(Stack s, int64_t) {
  PyObject* delegate = s.iterator(1);
  if ((!PyGen_CheckExact(delegate) && !PyCoro_CheckExact(delegate)) || !isResumable(delegate)) {
    return sendToOther(s, delegate);
  }
  PyObject* result = resume(s.thread, as<PyGenObject>(delegate), s.take(), kCalledNatively);
  if (result == nullptr) {
    return kStop;
  }
  s.push(result);
  return goOnOrJump(s, !isResumable(delegate));
}

}  // namespace tierup::python::generic

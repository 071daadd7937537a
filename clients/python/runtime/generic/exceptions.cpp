// Raising, and what handlers do with an exception.
#include "clients/python/runtime/generic.h"

namespace tierup::python::generic {
namespace {

/// Takes the exception over. The frame is in its traceback already.
Outcome reraise(PyObject* exception, int origin = State::kReraisedInPlace) {
  PyErr_SetRaisedException(exception);
  state.reraisedFrom = origin;
  return kStop;
}

/// The exception that an operand of `raise` stands for, owned; null after an error.
PyObject* instantiate(PyObject* operand, const char* complaint) {
  if (PyExceptionInstance_Check(operand)) {
    return Py_NewRef(operand);
  }
  if (!PyExceptionClass_Check(operand)) {
    PyErr_SetString(PyExc_TypeError, complaint);
    return nullptr;
  }
  PyObject* instance = PyObject_CallNoArgs(operand);
  if (instance != nullptr && !PyExceptionInstance_Check(instance)) {
    PyErr_Format(PyExc_TypeError,
                 "calling %R should have returned an instance of BaseException, not %R", operand,
                 Py_TYPE(instance));
    Py_CLEAR(instance);
  }
  return instance;
}

bool setCause(PyObject* exception, PyObject* operand) {
  PyObject* cause = operand != Py_None
                        ? instantiate(operand, "exception causes must derive from BaseException")
                        : nullptr;
  if (cause == nullptr && operand != Py_None) {
    return false;
  }
  PyException_SetCause(exception, cause);
  return true;
}

}  // namespace

Outcome raiseException(Stack s, int64_t arg) {
  if (arg == 0) {
    PyObject* handled = PyErr_GetHandledException();
    if (handled != nullptr) {
      return reraise(handled);
    }
    PyErr_SetString(PyExc_RuntimeError, "No active exception to reraise");
    return kStop;
  }
  PyObject* operand = s.peek(arg);
  PyObject* exception = instantiate(operand, "exceptions must derive from BaseException");
  if (exception != nullptr && (arg == 1 || setCause(exception, s.peek(1)))) {
    PyErr_SetObject(PyExceptionClass_Check(operand) ? operand : as(Py_TYPE(operand)), exception);
  }
  Py_XDECREF(exception);
  return s.fail(arg);
}

Outcome reraiseException(Stack s, int64_t arg) {
  PyObject* exception = s.take();
  return arg != 0 ? reraise(exception, static_cast<int>(PyStackRef_UntagInt(*s.at(arg))))
                  : reraise(exception);
}

Outcome startHandling(Stack s, int64_t) {
  PyObject* previous = std::exchange(s.thread->exc_info->exc_value, Py_NewRef(s.peek(1)));
  s.push(previous != nullptr ? previous : Py_None);
  s.swapTopWith(2);
  return kGoOn;
}

Outcome stopHandling(Stack s, int64_t) {
  PyObject* previous = s.take();
  Py_XSETREF(s.thread->exc_info->exc_value, previous != Py_None ? previous : nullptr);
  return s.goOn();
}

Outcome matchException(Stack s, int64_t) {
  return s.giveTruth(1, _PyEval_CheckExceptTypeValid(s.thread, s.peek(1)) < 0
                            ? -1
                            : PyErr_GivenExceptionMatches(s.peek(2), s.peek(1)));
}

Outcome matchExceptionGroup(Stack s, int64_t) {
  PyObject* match = nullptr;
  PyObject* rest = nullptr;
  if (_PyEval_CheckExceptStarTypeValid(s.thread, s.peek(1)) < 0 ||
      _PyEval_ExceptionGroupMatch(s.frame, s.peek(2), s.peek(1), &match, &rest) < 0 ||
      match == nullptr) {
    return s.fail(2);
  }
  s.drop(2);
  if (match != Py_None) {
    PyErr_SetHandledException(match);
  }
  s.push(rest);
  return s.give(0, match);
}

Outcome callExitHandler(Stack s, int64_t) {
  PyObject* exception = s.peek(1);
  PyObject* traceback = PyException_GetTraceback(exception);
  std::array arguments{static_cast<PyObject*>(nullptr), s.peek(4), as(Py_TYPE(exception)),
                       exception, traceback != nullptr ? traceback : Py_None};
  const size_t count = s.peek(4) != nullptr ? 4 : 3;
  PyObject* result = PyObject_Vectorcall(s.peek(5), &arguments[arguments.size() - count],
                                         count | PY_VECTORCALL_ARGUMENTS_OFFSET, nullptr);
  Py_XDECREF(traceback);
  return s.give(0, result);
}

Outcome endAsyncFor(Stack s, int64_t) {
  if (PyErr_GivenExceptionMatches(s.peek(1), PyExc_StopAsyncIteration) != 0) {
    return s.done(2, 0);
  }
  PyObject* exception = s.take();
  s.drop(1);
  return reraise(exception);
}

Outcome finishThrow(Stack s, int64_t) {
  if (PyErr_GivenExceptionMatches(s.peek(1), PyExc_StopIteration) == 0) {
    PyObject* exception = s.take();
    s.drop(kIteratorSlots + 1);
    return reraise(exception);
  }
  PyObject* value = Py_NewRef(as<PyStopIterationObject>(s.peek(1))->value);
  s.drop(kIteratorSlots + 2);
  s.push(Py_None);
  s.pushNoIndex();
  return s.give(0, value);
}

}  // namespace tierup::python::generic

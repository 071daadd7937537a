// The executor's `raise`, `except` and `with`. The driver unwinds.
#include <array>

#include "clients/python/runtime/step.h"

namespace tierup::python {
namespace {

/// A new reference to the exception that `raise` or `from` names, calling it if it is a class.
PyObject* exceptionFrom(PyObject* named, const char* complaint) {
  if (PyExceptionInstance_Check(named)) {
    return Py_NewRef(named);
  }
  if (!PyExceptionClass_Check(named)) {
    PyErr_SetString(PyExc_TypeError, complaint);
    return nullptr;
  }
  PyObject* made = PyObject_CallNoArgs(named);
  if (made != nullptr && !PyExceptionInstance_Check(made)) {
    PyErr_Format(PyExc_TypeError,
                 "calling %R should have returned an instance of BaseException, not %R", named,
                 Py_TYPE(made));
    Py_CLEAR(made);
  }
  return made;
}

void raise(PyObject* named, PyObject* cause) {
  PyObject* exception = exceptionFrom(named, "exceptions must derive from BaseException");
  if (exception == nullptr) {
    return;
  }
  PyObject* fixedCause =
      cause == nullptr || cause == Py_None
          ? nullptr
          : exceptionFrom(cause, "exception causes must derive from BaseException");
  if (PyErr_Occurred() == nullptr) {
    if (cause != nullptr) {
      PyException_SetCause(exception, fixedCause);
    }
    PyErr_SetObject(PyExceptionClass_Check(named) ? named : as(Py_TYPE(exception)), exception);
  }
  Py_DECREF(exception);
}

bool callExit(Step& step) {
  PyObject* exception = step[-1];
  PyObject* traceback = PyException_GetTraceback(exception);
  PyObject* self = step[-4];
  const std::array arguments{self, as(Py_TYPE(exception)), exception,
                             traceback != nullptr ? traceback : Py_None};
  const size_t skipped = self == nullptr ? 1 : 0;
  PyObject* result = PyObject_Vectorcall(step[-5], arguments.data() + skipped,
                                         arguments.size() - skipped, nullptr);
  Py_XDECREF(traceback);
  return step.give(result);
}

}  // namespace

bool handleException(Step& step) {
  PyObject*& handled = step.thread->exc_info->exc_value;
  if (step.i.opcode == PUSH_EXC_INFO) {
    PyObject* previous = std::exchange(handled, Py_NewRef(step[0]));
    return step.give({Value::of(previous != nullptr ? previous : Py_None), step.take(0)});
  }
  if (step.i.opcode == POP_EXCEPT) {
    step.operands[0] =
        Value::ofOrNull(std::exchange(handled, step[0] == Py_None ? nullptr : step[0]));
    return step.give({});
  }
  if (step.i.opcode == CHECK_EXC_MATCH) {
    return step.boxOperands() && _PyEval_CheckExceptTypeValid(step.thread, step[0]) >= 0 &&
           step.giveTruth(PyErr_GivenExceptionMatches(step[-1], step[0]));
  }
  if (!step.goOutside()) {
    return false;
  }
  if (step.i.opcode == WITH_EXCEPT_START) {
    return callExit(step);
  }
  raise(step[0], step.i.arg == 2 ? step[1] : nullptr);
  return false;
}

}  // namespace tierup::python

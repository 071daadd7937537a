// The executor's `f(*items, **keywords)`.
#include <algorithm>

#include "clients/python/runtime/arguments.h"
#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/step.h"

namespace tierup::python {
namespace {

/// `f(*items)`, with no keywords. Nothing if CPython must make the call.
std::optional<bool> callWithItems(Step& step) {
  PyObject* items = step[2];
  const bool isBound = step.operands[0].type() == &PyMethod_Type;
  PyObject* callable = isBound ? PyMethod_GET_FUNCTION(step[0]) : step[0];
  const Function* callee = callable != nullptr ? Function::behind(callable) : nullptr;
  Frame* frame = Frame::at(step.operands + step.i.consumed);
  if (callee == nullptr || Py_SIZE(items) >= kMostArguments ||
      (step[3] != nullptr && PyDict_GET_SIZE(step[3]) != 0) ||
      tracksOrigins(step.thread, *callee) || !hasRoom(step.thread, frame, step.frame->depth)) {
    return std::nullopt;
  }
  Value* end = frame->locals();
  if (isBound) {
    *end++ = Value::of(Py_NewRef(PyMethod_GET_SELF(step[0])));
  }
  end = std::transform(_PyTuple_ITEMS(items), _PyTuple_ITEMS(items) + Py_SIZE(items), end,
                       [](PyObject* item) { return Value::of(Py_NewRef(item)); });
  if (!bindArguments(frame, *callee, callable, frame->locals(),
                     static_cast<int>(end - frame->locals()), nullptr)) {
    std::for_each(frame->locals(), end, [](const Value& each) { Py_DECREF(each.object()); });
    return std::nullopt;
  }
  Py_INCREF(callable);
  // As in CPython, only the callee holds the arguments from here on.
  releaseQuietly(step.take(2));
  return runBound(step, step.i.consumed, *callee) && step.give({frame->result()});
}

/// Whether CPython would move the arguments of `f(*items, **keywords)` into the callee's frame.
bool takesArgumentsOver(const Step& step) {
  return step.operands[0].type() == &PyFunction_Type && interpreter->eval_frame == nullptr &&
         !isRouted(step[0]) &&
         (as<PyCodeObject>(PyFunction_GET_CODE(step[0]))->co_flags & CO_OPTIMIZED) != 0 &&
         (step[3] == nullptr || DK_IS_UNICODE(as<PyDictObject>(step[3])->ma_keys));
}

/// Has the interpreter run such a call, with only the callee holding the arguments.
PyObject* handArgumentsOver(Step& step) {
  const Py_ssize_t positional = Py_SIZE(step[2]);
  const Py_ssize_t named = step[3] != nullptr ? PyDict_GET_SIZE(step[3]) : 0;
  PyObject* keywords = PyTuple_New(named);
  auto* arguments = PyMem_New(_PyStackRef, positional + named);
  PyFrame* frame = nullptr;
  if (keywords != nullptr && arguments != nullptr) {
    std::transform(_PyTuple_ITEMS(step[2]), _PyTuple_ITEMS(step[2]) + positional, arguments,
                   [](PyObject* item) { return PyStackRef_FromPyObjectNew(item); });
    for (Py_ssize_t n = 0, position = 0; n < named; ++n) {
      PyObject* name = nullptr;
      PyObject* value = nullptr;
      PyDict_Next(step[3], &position, &name, &value);
      PyTuple_SET_ITEM(keywords, n, Py_NewRef(name));
      arguments[positional + n] = PyStackRef_FromPyObjectNew(value);
    }
    frame = _PyEvalFramePushAndInit(step.thread, PyStackRef_FromPyObjectNew(step[0]), nullptr,
                                    arguments, positional, keywords, nullptr);
  } else {
    PyErr_NoMemory();
  }
  PyMem_Free(arguments);
  Py_XDECREF(keywords);
  Py_DECREF(step.take(2).object());
  Py_XDECREF(step[3] != nullptr ? step.take(3).object() : nullptr);
  return frame != nullptr ? _PyEval_EvalFrameDefault(step.thread, frame, 0) : nullptr;
}

}  // namespace

bool callWithSequence(Step& step) {
  if (const PyTypeObject* type = step.operands[2].type(); type != &PyTuple_Type) {
    if (type != &PyList_Type && !step.goOutside()) {
      return false;
    }
    PyObject* tuple = _Py_Check_ArgsIterable(step.thread, step[0], step[2]) < 0
                          ? nullptr
                          : PySequence_Tuple(step[2]);
    if (tuple == nullptr) {
      return false;
    }
    releaseQuietly(std::exchange(step.operands[2], Value::of(tuple)));
    if (hasSetAside()) {
      step.goOutside();
      freeSetAside();
    }
  }
  if (const std::optional<bool> isDone = callWithItems(step)) {
    return *isDone;
  }
  return step.goOutside() &&
         step.give(takesArgumentsOver(step) ? handArgumentsOver(step)
                                            : PyObject_Call(step[0], step[2], step[3]));
}

}  // namespace tierup::python

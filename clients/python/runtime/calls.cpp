// The executor's calls, and calls from CPython.
#include "clients/python/runtime/calls.h"

#include <algorithm>

#include "clients/python/profile/builtins.h"
#include "clients/python/runtime/arguments.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/drive.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/inert.h"
#include "clients/python/runtime/step.h"

namespace tierup::python {
namespace {

/// CPython does not export it.
vectorcallfunc stockCall = nullptr;

bool isWorthRouting(Function* callee) {
  return callee != nullptr && callee->entry != resumeInDriver && !callee->isGenerator &&
         isWorthEntering(*callee, Entry::Call);
}

PyObject* callFromC(PyObject* callable, PyObject* const* arguments, size_t countAndFlag,
                    PyObject* keywords) {
  PyThreadState* thread = PyThreadState_GetUnchecked();
  Function* callee = Function::behind(callable);
  const auto count = static_cast<int>(PyVectorcall_NARGS(countAndFlag) +
                                      (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0));
  Segment* segment = isWorthRouting(callee) && !mustStandDown() ? Segment::acquire() : nullptr;
  Frame* frame = segment != nullptr ? segment->first() : nullptr;
  if (frame == nullptr || !hasRoom(thread, frame, depthOf(thread))) {
    // The interpreter then calls it with no C stack, and its start routes it again.
    auto* closure = as<PyFunctionObject>(callable);
    closure->vectorcall = stockCall;
    if (closure->func_version < FUNC_VERSION_FIRST_VALID) {
      _PyFunction_SetVersion(closure, as<PyCodeObject>(closure->func_code)->co_version);
    }
  } else if (count <= kMostArguments) {
    Value* copies = frame->locals();
    std::transform(arguments, arguments + count, copies,
                   [](PyObject* argument) { return Value::of(Py_NewRef(argument)); });
    if (bindArguments(frame, *callee, callable, copies, count, keywords)) {
      Py_INCREF(callable);
      frame->open(nullptr, depthOf(thread), *callee, {0, Place::kPrologue});
      PyObject* result = run(thread, frame, callee->entry) == kRaised ? nullptr : boxResult(frame);
      segment->release();
      return result;
    }
    std::for_each(arguments, arguments + count, [](PyObject* argument) { Py_DECREF(argument); });
  }
  if (segment != nullptr) {
    segment->release();
  }
  return stockCall(callable, arguments, countAndFlag, keywords);
}

/// Nothing if CPython must make the call.
std::optional<bool> construct(Step& step, PyTypeObject* type) {
  PyObject* initializer = plainInitializerOf(type);
  const Function* callee = initializer != nullptr ? Function::behind(initializer) : nullptr;
  PyObject* instance = callee != nullptr && !callee->isGenerator ? newInstance(type) : nullptr;
  if (instance == nullptr) {
    return std::nullopt;
  }
  step.operands[1] = Value::of(instance);
  if (!bindArguments(Frame::at(step.operands + 2), *callee, initializer, step.operands + 1,
                     step.i.arg + 1, step.function.keywordsOf(step.i))) {
    // CPython makes an instance of its own, so this one must go unnoticed.
    if (PyType_IS_GC(type)) {
      _PyGC_SET_FINALIZED(instance);
    }
    releaseQuietly(step.take(1));
    return std::nullopt;
  }
  Py_INCREF(initializer);
  Py_INCREF(instance);
  if (!runBound(step, 2, *callee)) {
    return false;
  }
  std::fill(step.operands + 3, step.operands + std::max(3, step.i.consumed), Value());
  return completeConstruction(step);
}

/// The built-in calls whose translations ask a helper, and so must know when it cannot answer.
/// Nothing if it is another call, or the helper cannot.
std::optional<bool> callQuietly(Step& step, const Value* arguments, int count) {
  PyObject* callable = step[0];
  if (const std::optional<bool> isDone = resume(step)) {
    return isDone;
  }
  if (callable == callableOf(Builtin::IsInstance) && count == 2 && arguments[1].isObject()) {
    const int64_t answer = isInstance(arguments[0].bits, arguments[0].tag(), arguments[1].object());
    return answer >= 0 ? std::optional(step.giveTruth(answer)) : std::nullopt;
  }
  if (callable == callableOf(Builtin::Get) && (count == 2 || count == 3) &&
      arguments[0].type() == &PyDict_Type) {
    const int64_t found = dictGet(arguments[0].object(), arguments[1].bits, arguments[1].tag());
    const Value otherwise = count == 3 ? arguments[2] : Value::of(Py_None);
    const Value result = found != 0 ? Value(found, Leaf::Object) : otherwise;
    return found != kCannot ? std::optional(step.give({result.retained()})) : std::nullopt;
  }
  if (callable == callableOf(Builtin::Add) && count == 2 && arguments[0].type() == &PySet_Type &&
      setAdd(arguments[0].object(), arguments[1].bits, arguments[1].tag())) {
    return step.give(Py_None);
  }
  return std::nullopt;
}

/// So that `sys.getrefcount` gives what it would under CPython, which borrows from locals.
[[gnu::cold]] PyObject* countReferences(Frame* frame, PyObject* callable, PyObject* object) {
  const bool isBorrowed = (frame->function().bytecode[frame->point().pc].borrowed & 1U) != 0 &&
                          !_Py_IsImmortal(object) && Py_REFCNT(object) > 1 &&
                          !PyLong_CheckExact(object) && !PyFloat_CheckExact(object);
  object->ob_refcnt -= isBorrowed ? 1 : 0;
  PyObject* result = PyObject_CallOneArg(callable, object);
  object->ob_refcnt += isBorrowed ? 1 : 0;
  return result;
}

/// With the frame published. The operands stay as they are.
[[gnu::always_inline]] inline PyObject* callObjects(PyThreadState* thread, Frame* frame,
                                                    Value* operands, int64_t count,
                                                    PyObject* keywords) {
  // The objects fit in the segment's margin. The callee may use the word before its arguments.
  auto* objects = as<PyObject*>(operands + count);
  const int64_t first = operands[1].isNull() ? 2 : 1;
  bool hasBoxes = false;
  for (int64_t n = 0; n < count; ++n) {
    objects[n] = operands[n].object();
    if (operands[n].isUnboxed()) {
      objects[n] = PyStackRef_AsPyObjectBorrow(referenceTo(operands[n]));
      hasBoxes = true;
    }
  }
  PyObject* callable = objects[0];
  const bool isBuiltin = Py_IS_TYPE(callable, &PyMethodDescr_Type) ||
                         PyCFunction_CheckExact(callable) || PyCMethod_CheckExact(callable);
  const vectorcallfunc own = isBuiltin ? _PyVectorcall_FunctionInline(callable) : nullptr;
  const Py_ssize_t positional =
      count - first - (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0);
  PyObject* result =
      callable == getReferenceCount && count == 3 && first == 2 && keywords == nullptr
          ? countReferences(frame, callable, objects[2])
          : (own != nullptr ? own : PyObject_Vectorcall)(
                callable, objects + first, positional | PY_VECTORCALL_ARGUMENTS_OFFSET, keywords);
  if ((result == nullptr) == (thread->current_exception == nullptr)) [[unlikely]] {
    result = _Py_CheckFunctionResult(thread, callable, result, nullptr);
  }
  for (int64_t n = 0; hasBoxes && n < count; ++n) {
    if (operands[n].isUnboxed()) {
      releaseQuietly(objects[n]);
    }
  }
  if (isInterrupted(thread) && result != nullptr && _Py_HandlePending(thread) != 0) [[unlikely]] {
    Py_CLEAR(result);
  }
  return result;
}

bool callOutside(Step& step) {
  return step.goOutside() &&
         step.give(callObjects(step.thread, step.frame, step.operands, step.i.consumed,
                               step.function.keywordsOf(step.i)));
}

}  // namespace

void routeCallsIfCompiled(PyObject* function) {
  Function* callee = Function::behind(function);
  auto* closure = as<PyFunctionObject>(function);
  if (stockCall == nullptr) {
    stockCall = as<PyFunctionObject>(placeholderFunction())->vectorcall;
  }
  if (isWorthRouting(callee) && closure->vectorcall == stockCall) {
    PyFunction_SetVectorcall(closure, callFromC);
  }
}

bool isRouted(PyObject* function) {
  return as<PyFunctionObject>(function)->vectorcall == callFromC;
}

bool runBound(Step& step, int kept, const Function& callee) {
  Frame* frame = Frame::at(step.operands + kept);
  step.seen |= kSeenPythonCall;
  if (callee.isGenerator) {
    if (PyObject* generator = newGenerator(step.thread, &frame->callable, &callee)) {
      frame->result() = Value::of(generator);
      return true;
    }
    std::for_each_n(&frame->callable, callee.parameters + 1,
                    [](const Value& value) { releaseQuietly(value); });
    PyErr_NoMemory();
  } else {
    frame->open(step.frame, step.frame->depth, callee, {0, Place::kPrologue});
    if (run(step.thread, frame, callee.entry) != kRaised) {
      return true;
    }
  }
  std::fill(step.operands + kept, step.operands + step.i.consumed, Value());
  return false;
}

bool completeConstruction(Step& step) {
  const Value result = step.take(2);
  if (!result.is(Py_None)) {
    PyErr_Format(PyExc_TypeError, "__init__() should return None, not '%.200s'",
                 result.type()->tp_name);
    releaseQuietly(result);
    return false;
  }
  return step.give({step.take(1)});
}

bool call(Step& step) {
  Value* operands = step.operands;
  if (operands[1].isNull() && operands[0].type() == &PyMethod_Type) {
    PyObject* method = step[0];
    operands[0] = Value::of(Py_NewRef(PyMethod_GET_FUNCTION(method)));
    operands[1] = Value::of(Py_NewRef(PyMethod_GET_SELF(method)));
    releaseQuietly(method);
  }
  const int first = operands[1].isNull() ? 2 : 1;
  const int count = step.i.consumed - first;
  PyObject* callable = step[0];
  std::optional<bool> isDone;
  if (callable == nullptr) {
    return callOutside(step);
  }
  if (!PyFunction_Check(callable) && !PyType_Check(callable)) {
    isDone = step.i.keywords < 0 ? callQuietly(step, operands + first, count) : std::nullopt;
  } else if (hasRoom(step.thread, operands, step.frame->depth)) {
    const Function* callee = Function::behind(callable);
    if (callee != nullptr && !tracksOrigins(step.thread, *callee) &&
        bindArguments(Frame::at(operands), *callee, callable, operands + first, count,
                      step.function.keywordsOf(step.i))) {
      return runBound(step, 0, *callee);
    }
    isDone = PyType_Check(callable) && first == 2 ? construct(step, as<PyTypeObject>(callable))
                                                  : std::nullopt;
  }
  if (isDone) {
    return *isDone;
  }
  if (step.i.keywords < 0 && count <= kMostInertArguments && !PyFunction_Check(callable)) {
    if (PyObject* result = callInert(callable, operands + first, count)) {
      step.seen |= kSeenInert;
      return step.give(result);
    }
  }
  return callOutside(step);
}

void executeCall(PyThreadState* thread, Frame* frame) {
  Step step(thread, frame);
  step.settle(call(step));
}

PyObject* callOutsideNatively(PyThreadState* thread, Frame* frame, Value* operands, int64_t count,
                              PyObject* keywords) {
  publish(thread, frame);
  PyObject* result = callObjects(thread, frame, operands, count, keywords);
  if (result == nullptr) [[unlikely]] {
    Step(thread, frame).settle(false);
  }
  recheck(thread, frame);
  return result;
}

}  // namespace tierup::python

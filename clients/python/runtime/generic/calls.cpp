// Calls of anything, and returns.
#include "clients/python/runtime/calls.h"

#include "clients/python/runtime/allocate.h"
#include "clients/python/runtime/generic.h"
#include "clients/python/runtime/shapes.h"

namespace tierup::python::generic {
namespace {

/// The interpreter looks for signals, other threads and garbage after each call of C code.
[[gnu::always_inline]] inline Outcome giveAndPoll(Stack s, int64_t consumed, PyObject* result) {
  if (!s.replace(consumed, result)) {
    return s.raised();
  }
  if ((_Py_atomic_load_uintptr_relaxed(&s.thread->eval_breaker) & _PY_EVAL_EVENTS_MASK) != 0 &&
      _Py_HandlePending(s.thread) != 0) [[unlikely]] {
    return s.fail(1);
  }
  return s.goOn();
}

template <typename Signature>
Signature cast(PyCFunction function) {
  return reinterpret_cast<Signature>(reinterpret_cast<void (*)()>(function));
}

/// Goes straight to a C function if its convention fits, as the specialised interpreter does.
[[gnu::always_inline]] inline PyObject* callObjects(PyObject* callable, PyObject** arguments,
                                                    size_t count, PyObject* keywords) {
  const PyMethodDef* method = nullptr;
  PyObject* self = nullptr;
  size_t skipped = 0;
  if (PyCFunction_CheckExact(callable)) {
    method = as<PyCFunctionObject>(callable)->m_ml;
    self = PyCFunction_GET_SELF(callable);
  } else if (Py_IS_TYPE(callable, &PyMethodDescr_Type) && count > 0 &&
             Py_IS_TYPE(arguments[0], PyDescr_TYPE(callable))) {
    method = as<PyMethodDescrObject>(callable)->d_method;
    self = arguments[0];
    skipped = 1;
  }
  const int flags = method != nullptr && keywords == nullptr ? method->ml_flags & ~METH_COEXIST : 0;
  const auto rest = static_cast<Py_ssize_t>(count - skipped);
  if (flags == METH_O && rest == 1) {
    return method->ml_meth(self, arguments[skipped]);
  }
  if (flags == METH_FASTCALL) {
    return cast<PyCFunctionFast>(method->ml_meth)(self, arguments + skipped, rest);
  }
  if (flags == (METH_FASTCALL | METH_KEYWORDS)) {
    return cast<PyCFunctionFastWithKeywords>(method->ml_meth)(self, arguments + skipped, rest,
                                                              nullptr);
  }
  if (flags == METH_NOARGS && rest == 0 && skipped == 1) {
    return method->ml_meth(self, nullptr);
  }
  if (PyType_CheckExact(callable) && as<PyTypeObject>(callable)->tp_vectorcall != nullptr) {
    return as<PyTypeObject>(callable)->tp_vectorcall(callable, arguments, count, keywords);
  }
  return PyObject_Vectorcall(callable, arguments, count | PY_VECTORCALL_ARGUMENTS_OFFSET, keywords);
}

/// `operands` are the class, a null and the arguments, which are off the stack.
[[gnu::noinline]] Outcome construct(Stack s, Ref* operands, PyObject* initializer,
                                    size_t positional, PyObject* keywords, Ref* end) {
  PyObject* instance = newInstance(as<PyTypeObject>(objectOf(operands[0])));
  if (instance == nullptr) {
    s.frame->stackpointer = end;
    return s.give(end - operands, PyErr_NoMemory());
  }
  PyStackRef_CLOSE(operands[0]);
  s.push(instance);
  operands[1] = PyStackRef_FromPyObjectNew(instance);
  PyObject* result = callFunction(s.thread, PyStackRef_FromPyObjectNew(initializer), operands + 1,
                                  positional + 1, keywords);
  if (result != nullptr && result != Py_None) {
    PyErr_Format(PyExc_TypeError, "__init__() should return None, not '%.200s'",
                 Py_TYPE(result)->tp_name);
    Py_CLEAR(result);
  }
  return result != nullptr ? s.goOn() : s.fail(1);
}

/// The operands are a callable, a null or a first argument, and `count` more arguments.
[[gnu::always_inline]] inline Outcome callOperands(Stack s, int64_t count, PyObject* keywords) {
  Ref* operands = s.at(count + 2);
  PyObject* callable = objectOf(operands[0]);
  if (PyMethod_Check(callable) && PyStackRef_IsNull(operands[1])) {
    operands[1] = PyStackRef_FromPyObjectNew(PyMethod_GET_SELF(callable));
    callable = PyMethod_GET_FUNCTION(callable);
    PyStackRef_CLOSE(std::exchange(operands[0], PyStackRef_FromPyObjectNew(callable)));
  }
  const bool hasSelf = !PyStackRef_IsNull(operands[1]);
  const int64_t total = count + (hasSelf ? 1 : 0);
  const size_t positional = total - (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0);
  const Ref* arguments = s.at(total);
  if (isCalledInPlace(callable)) {
    s.forget(count + 2);
    return s.give(0, callFunction(s.thread, operands[0], arguments, positional, keywords));
  }
  if (PyType_Check(callable) && !hasSelf && !isImmutable(as<PyTypeObject>(callable))) {
    PyObject* initializer = plainInitializerOf(as<PyTypeObject>(callable));
    if (initializer != nullptr && isCalledInPlace(initializer)) {
      Ref* end = std::exchange(s.frame->stackpointer, operands);
      return construct(s, operands, initializer, positional, keywords, end);
    }
  }
  const Objects objects(arguments, total);
  return giveAndPoll(
      s, count + 2,
      objects ? callObjects(callable, objects.data(), positional, keywords) : nullptr);
}

/// The most arguments of a call with stars that go straight into the callee's frame.
constexpr Py_ssize_t kMostSpreadArguments = 16;

/// Calls a Python function with a tuple and a dictionary of names, or null, and takes them over.
/// They die before it runs, as they do in the interpreter, unless they have more to hold.
PyObject* callSpread(PyThreadState* thread, Ref callable, PyObject* positional, PyObject* named) {
  const Py_ssize_t count = named != nullptr ? PyDict_GET_SIZE(named) : 0;
  PyObject* keywords = count > 0 ? PyTuple_New(count) : nullptr;
  const bool isReady = count == 0 || keywords != nullptr;
  std::array<Ref, kMostSpreadArguments> arguments;  // NOLINT(*-member-init)
  const Py_ssize_t size = PyTuple_GET_SIZE(positional);
  for (Py_ssize_t n = 0; isReady && n < size; ++n) {
    arguments[n] = PyStackRef_FromPyObjectNew(PyTuple_GET_ITEM(positional, n));
  }
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t n = 0, at = 0; isReady && n < count && PyDict_Next(named, &at, &key, &value) != 0;
       ++n) {
    PyTuple_SET_ITEM(keywords, n, Py_NewRef(key));
    arguments[size + n] = PyStackRef_FromPyObjectNew(value);
  }
  Py_DECREF(positional);
  Py_XDECREF(named);
  if (!isReady) {
    PyStackRef_CLOSE(callable);
    return nullptr;
  }
  PyObject* result = callFunction(thread, callable, arguments.data(), size, keywords);
  Py_XDECREF(keywords);
  return result;
}

}  // namespace

Outcome call(Stack s, int64_t arg) { return callOperands(s, arg, nullptr); }

Outcome callWithKeywords(Stack s, int64_t arg) {
  PyObject* keywords = s.take();
  const Outcome outcome = callOperands(s, arg, keywords);
  Py_DECREF(keywords);
  return outcome;
}

Outcome callWithStars(Stack s, int64_t) {
  PyObject* callable = s.peek(4);
  if (!PyTuple_CheckExact(s.peek(2))) {
    PyObject* tuple = _Py_Check_ArgsIterable(s.thread, callable, s.peek(2)) == 0
                          ? PySequence_Tuple(s.peek(2))
                          : nullptr;
    if (tuple == nullptr) {
      return s.fail(4);
    }
    PyStackRef_CLOSE(std::exchange(*s.at(2), PyStackRef_FromPyObjectSteal(tuple)));
    noticeTools();
  }
  PyObject* named = s.peek(1);
  const Py_ssize_t count = named != nullptr ? PyDict_GET_SIZE(named) : 0;
  if (!isCalledInPlace(callable) || PyTuple_GET_SIZE(s.peek(2)) + count > kMostSpreadArguments ||
      (count > 0 && !DK_IS_UNICODE(as<PyDictObject>(named)->ma_keys))) {
    return giveAndPoll(s, 4, PyObject_Call(callable, s.peek(2), named));
  }
  named = named != nullptr ? PyStackRef_AsPyObjectSteal(*s.at(1)) : nullptr;
  s.forget(1);
  PyObject* positional = s.take();
  s.forget(2);
  return s.give(0, callSpread(s.thread, *s.at(0), positional, named));
}

int64_t returnValue(Stack s) {
  if (s.frame->return_offset == kLent) {
    return stoppedAt(Stage::Start);
  }
  PyObject* result = s.take();
  unlink(s.thread, s.frame);
  // No frame stands for the native code that this returns to.
  ++state.openEntries;
  _PyEval_FrameClearAndPop(s.thread, s.frame);
  --state.openEntries;
  noticeTools();
  return reinterpret_cast<int64_t>(result);
}

}  // namespace tierup::python::generic

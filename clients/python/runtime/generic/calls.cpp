// Calls of anything, and returns.
#include "clients/python/runtime/calls.h"

#include <optional>

#include "clients/python/runtime/allocate.h"
#include "clients/python/runtime/cached_functions.h"
#include "clients/python/runtime/generic.h"
#include "clients/python/runtime/shapes.h"
#include "clients/python/runtime/tables.h"

namespace tierup::python::generic {
namespace {

template <typename Signature>
Signature cast(PyCFunction function) {
  return reinterpret_cast<Signature>(reinterpret_cast<void (*)()>(function));
}

/// Goes straight to a C function, as the specialised interpreter does. Nothing if its convention
/// does not fit.
[[gnu::always_inline]] inline std::optional<PyObject*> callDirectly(const PyMethodDef& method,
                                                                    PyObject* self,
                                                                    PyObject** arguments,
                                                                    Py_ssize_t count,
                                                                    bool isMethod) {
  const int flags = method.ml_flags & ~METH_COEXIST;
  if (count == 1 && flags == METH_O) {
    return method.ml_meth(self, arguments[0]);
  }
  if (count == 0 && isMethod && flags == METH_NOARGS) {
    return method.ml_meth(self, nullptr);
  }
  if (flags == METH_FASTCALL) {
    return cast<PyCFunctionFast>(method.ml_meth)(self, arguments, count);
  }
  if (flags == (METH_FASTCALL | METH_KEYWORDS)) {
    return cast<PyCFunctionFastWithKeywords>(method.ml_meth)(self, arguments, count, nullptr);
  }
  return std::nullopt;
}

/// For a class that takes its arguments as a tuple and a dictionary, which are made from spare
/// parts. Nothing if there are none.
[[gnu::noinline]] std::optional<PyObject*> callClassWithKeywords(PyObject* type,
                                                                 PyObject** arguments,
                                                                 Py_ssize_t count,
                                                                 PyObject* keywords) {
  std::array<Ref, 2 * kMostSmallNames> pairs;  // NOLINT(*-member-init)
  const Py_ssize_t names = Py_SIZE(keywords);
  for (Py_ssize_t n = 0; n < std::min(names, kMostSmallNames); ++n) {
    pairs[2 * n] = PyStackRef_FromPyObjectSteal(PyTuple_GET_ITEM(keywords, n));
    pairs[(2 * n) + 1] = PyStackRef_FromPyObjectSteal(arguments[count + n]);
  }
  PyObject* named = newSmallDict(pairs.data(), names);
  if (named == nullptr) {
    return std::nullopt;
  }
  PyObject* positional = count != 0 ? newTuple(count) : as(&_Py_SINGLETON(tuple_empty));
  if (positional == nullptr) {
    Py_DECREF(named);
    return std::nullopt;
  }
  std::transform(arguments, arguments + count, _PyTuple_ITEMS(positional), _Py_NewRef);
  PyObject* result = PyObject_Call(type, positional, named);
  dropNow(positional);
  dropNow(named);
  return result;
}

[[gnu::always_inline]] inline PyObject* callObjects(PyObject* callable, PyObject** arguments,
                                                    size_t count, PyObject* keywords) {
  const auto size = static_cast<Py_ssize_t>(count);
  std::optional<PyObject*> result;
  if (keywords == nullptr && PyCFunction_CheckExact(callable)) {
    result = callDirectly(*as<PyCFunctionObject>(callable)->m_ml, PyCFunction_GET_SELF(callable),
                          arguments, size, false);
  } else if (keywords == nullptr && Py_IS_TYPE(callable, &PyMethodDescr_Type) && count > 0 &&
             Py_IS_TYPE(arguments[0], PyDescr_TYPE(callable))) {
    result = callDirectly(*as<PyMethodDescrObject>(callable)->d_method, arguments[0], arguments + 1,
                          size - 1, true);
  } else if (PyType_CheckExact(callable) && as<PyTypeObject>(callable)->tp_vectorcall != nullptr) {
    result = as<PyTypeObject>(callable)->tp_vectorcall(callable, arguments, count, keywords);
  } else if (keywords == nullptr) {
    result = callIfCached(callable, {arguments, count});
  } else if (PyType_CheckExact(callable)) {
    result = callClassWithKeywords(callable, arguments, size, keywords);
  }
  return result ? *result
                : PyObject_Vectorcall(callable, arguments, count | PY_VECTORCALL_ARGUMENTS_OFFSET,
                                      keywords);
}

/// `call`, for a count and a sort of callable that the profile predicts.
template <bool IsMethod, int Count>
Outcome callBuiltin(Stack s, int64_t) {
  PyObject* callable = s.peek(Count + 2);
  PyObject* self = s.peek(Count + 1);
  std::array<PyObject*, Count + 1> arguments;  // NOLINT(*-member-init)
  for (int n = 0; n < Count; ++n) {
    arguments[n] = objectOf(loadAlone(s.at(Count - n)));
  }
  std::optional<PyObject*> result;
  if (IsMethod && Py_IS_TYPE(callable, &PyMethodDescr_Type) && self != nullptr &&
      Py_IS_TYPE(self, PyDescr_TYPE(callable))) {
    result = callDirectly(*as<PyMethodDescrObject>(callable)->d_method, self, arguments.data(),
                          Count, true);
  } else if (!IsMethod && PyCFunction_CheckExact(callable) && self == nullptr) {
    result = callDirectly(*as<PyCFunctionObject>(callable)->m_ml, PyCFunction_GET_SELF(callable),
                          arguments.data(), Count, false);
  }
  return result ? s.giveAndPoll(Count + 2, *result) : call(s, Count);
}

/// `operands` are the class, a null and the arguments, which are off the stack.
[[gnu::noinline]] Outcome construct(Stack s, Ref* operands, PyObject* initializer,
                                    size_t positional, Ref* end) {
  PyObject* instance = newInstance(as<PyTypeObject>(objectOf(operands[0])));
  if (instance == nullptr) {
    s.frame->stackpointer = end;
    return s.give(end - operands, PyErr_NoMemory());
  }
  PyStackRef_CLOSE(operands[0]);
  s.push(instance);
  operands[1] = PyStackRef_FromPyObjectNew(instance);
  PyObject* result = callFunction(s.thread, PyStackRef_FromPyObjectNew(initializer), operands + 1,
                                  positional + 1, nullptr);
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
  // With keywords, the interpreter too takes the long way, whose references `__init__` can count.
  if (PyType_Check(callable) && !hasSelf && keywords == nullptr &&
      !isImmutable(as<PyTypeObject>(callable))) {
    PyObject* initializer = plainInitializerOf(as<PyTypeObject>(callable));
    if (initializer != nullptr && isCalledInPlace(initializer)) {
      Ref* end = std::exchange(s.frame->stackpointer, operands);
      return construct(s, operands, initializer, positional, end);
    }
  }
  const Objects objects(arguments, total);
  return s.giveAndPoll(
      count + 2, objects ? callObjects(callable, objects.data(), positional, keywords) : nullptr);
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

const std::array<Outcome (*)(Stack, int64_t), 2 * kBuiltinCallCounts> kBuiltinCalls{
    callBuiltin<false, 0>, callBuiltin<false, 1>, callBuiltin<false, 2>, callBuiltin<false, 3>,
    callBuiltin<true, 0>,  callBuiltin<true, 1>,  callBuiltin<true, 2>,  callBuiltin<true, 3>};

[[gnu::noinline]] Outcome call(Stack s, int64_t arg) { return callOperands(s, arg, nullptr); }

PyObject* callPlainly(PyObject* callable, PyObject* first, PyObject* second, PyObject* third) {
  std::array<PyObject*, 4> objects{nullptr, first, second, third};
  const size_t count = 1 + (second != nullptr ? 1 : 0) + (third != nullptr ? 1 : 0);
  return withoutError(callObjects(callable, &objects[1], count, nullptr));
}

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
  if (const std::optional<PyObject*> cached =
          count == 0 ? callIfCached(callable, itemsOf(s.peek(2)), s.peek(2)) : std::nullopt) {
    return s.giveAndPoll(4, *cached);
  }
  if (!isCalledInPlace(callable) || PyTuple_GET_SIZE(s.peek(2)) + count > kMostSpreadArguments ||
      (count > 0 && !DK_IS_UNICODE(as<PyDictObject>(named)->ma_keys))) {
    return s.giveAndPoll(4, PyObject_Call(callable, s.peek(2), named));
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

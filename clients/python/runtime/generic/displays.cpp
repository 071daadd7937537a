// Building containers and functions, and taking sequences apart.
#include "clients/python/runtime/allocate.h"
#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/generic.h"
#include "clients/python/runtime/tables.h"

namespace tierup::python::generic {
namespace {

/// For a container that has taken over the operands, unless it is null.
Outcome giveFilled(Stack s, int64_t count, PyObject* container) {
  s.forget(container != nullptr ? count : 0);
  return s.give(container != nullptr ? 0 : count, container);
}

Outcome unpackAround(Stack s, int before, int after) {
  PyObject* sequence = s.take();
  Ref* top = s.frame->stackpointer + before + 1 + after;
  const bool isDone = _PyEval_UnpackIterableStackRef(s.thread, sequence, before, after, top) != 0;
  s.frame->stackpointer = isDone ? top : s.frame->stackpointer;
  Py_DECREF(sequence);
  return isDone ? s.goOn() : kStop;
}

}  // namespace

Outcome buildTuple(Stack s, int64_t arg) {
  return giveFilled(s, arg, _PyTuple_FromStackRefStealOnSuccess(s.at(arg), arg));
}

Outcome buildList(Stack s, int64_t arg) {
  return giveFilled(s, arg, _PyList_FromStackRefStealOnSuccess(s.at(arg), arg));
}

Outcome buildSet(Stack s, int64_t arg) {
  PyObject* set = PySet_New(nullptr);
  int status = set != nullptr ? 0 : -1;
  for (int64_t n = arg; n > 0; --n) {
    const Ref item = std::exchange(*s.at(n), PyStackRef_NULL);
    if (status == 0) {
      status = _PySet_AddTakeRef(as<PySetObject>(set), PyStackRef_AsPyObjectSteal(item));
    } else {
      PyStackRef_CLOSE(item);
    }
  }
  if (status != 0) {
    Py_CLEAR(set);
  }
  return s.give(arg, set);
}

Outcome buildDict(Stack s, int64_t arg) {
  if (PyObject* dict = newSmallDict(s.at(2 * arg), arg)) {
    return s.give(2 * arg, dict);
  }
  const Objects items(s.at(2 * arg), 2 * arg);
  return s.give(2 * arg,
                items ? _PyDict_FromItems(items.data(), 2, items.data() + 1, 2, arg) : nullptr);
}

Outcome buildSlice(Stack s, int64_t arg) {
  return s.give(arg, PySlice_New(s.peek(arg), s.peek(arg - 1), arg == 3 ? s.peek(1) : nullptr));
}

Outcome buildString(Stack s, int64_t arg) {
  const Objects parts(s.at(arg), arg);
  return s.give(arg, parts ? _PyUnicode_JoinArray(&_Py_STR(empty), parts.data(), arg) : nullptr);
}

Outcome buildInterpolation(Stack s, int64_t arg) {
  const int64_t count = 2 + (arg & 1);
  return s.give(count,
                _PyInterpolation_Build(s.peek(count), s.peek(count - 1), static_cast<int>(arg >> 2),
                                       count == 3 ? s.peek(1) : &_Py_STR(empty)));
}

Outcome buildTemplate(Stack s, int64_t) {
  return s.give(2, _PyTemplate_Build(s.peek(2), s.peek(1)));
}

Outcome appendToList(Stack s, int64_t arg) {
  PyObject* item = s.take();
  return s.done(0, _PyList_AppendTakeRef(as<PyListObject>(s.peek(arg)), item));
}

Outcome extendList(Stack s, int64_t arg) {
  PyObject* items = s.peek(1);
  const bool isDone = _PyList_Extend(as<PyListObject>(s.peek(arg + 1)), items) != nullptr;
  if (!isDone && PyErr_ExceptionMatches(PyExc_TypeError) != 0 &&
      Py_TYPE(items)->tp_iter == nullptr && PySequence_Check(items) == 0) {
    PyErr_Format(PyExc_TypeError, "Value after * must be an iterable, not %.200s",
                 Py_TYPE(items)->tp_name);
  }
  return s.done(1, isDone ? 0 : -1);
}

Outcome addToSet(Stack s, int64_t arg) {
  PyObject* item = s.take();
  return s.done(0, _PySet_AddTakeRef(as<PySetObject>(s.peek(arg)), item));
}

Outcome updateSet(Stack s, int64_t arg) {
  return s.done(1, _PySet_Update(s.peek(arg + 1), s.peek(1)));
}

Outcome addToDict(Stack s, int64_t arg) {
  PyObject* value = s.take();
  PyObject* key = s.take();
  return s.done(0, _PyDict_SetItem_Take2(as<PyDictObject>(s.peek(arg)), key, value));
}

Outcome updateDict(Stack s, int64_t arg) {
  const int status = PyDict_Update(s.peek(arg + 1), s.peek(1));
  if (status < 0 && PyErr_ExceptionMatches(PyExc_AttributeError) != 0) {
    explainNonMapping(s.peek(1));
  }
  return s.done(1, status);
}

Outcome mergeKeywords(Stack s, int64_t arg) {
  // A Python function never gets the dictionary itself, so a lone one needs no copy.
  if (arg == 1 && unspecialised(s.frame->instr_ptr[1]) == CALL_FUNCTION_EX &&
      PyTuple_CheckExact(s.peek(3)) && PyDict_GET_SIZE(s.peek(2)) == 0 &&
      PyDict_CheckExact(s.peek(1)) && DK_IS_UNICODE(as<PyDictObject>(s.peek(1))->ma_keys) &&
      isCalledInPlace(s.peek(5))) {
    s.swapTopWith(2);
    return s.done(1, 0);
  }
  return s.done(1, mergeUniquely(s.thread, s.peek(arg + 4), s.peek(arg + 1), s.peek(1)));
}

Outcome unpack(Stack s, int64_t arg) {
  PyObject* sequence = s.peek(1);
  if ((!PyTuple_CheckExact(sequence) && !PyList_CheckExact(sequence)) || Py_SIZE(sequence) != arg) {
    return unpackAround(s, static_cast<int>(arg), -1);
  }
  const Ref whole = *s.at(1);
  s.forget(1);
  for (int64_t n = arg; n-- > 0;) {
    s.push(Py_NewRef(PySequence_Fast_ITEMS(sequence)[n]));
  }
  PyStackRef_CLOSE(whole);
  return s.goOn();
}

Outcome unpackWithStar(Stack s, int64_t arg) {
  return unpackAround(s, static_cast<int>(arg & 0xFF), static_cast<int>(arg >> 8));
}

Outcome makeFunction(Stack s, int64_t) {
  PyObject* function = PyFunction_New(s.peek(1), s.frame->f_globals);
  if (function != nullptr) {
    finishFunction(function);
  }
  return s.give(1, function);
}

Outcome setFunctionAttribute(Stack s, int64_t arg) {
  PyObject* function = s.take();
  PyObject* value = s.take();
  fieldAt(function, static_cast<Py_ssize_t>(_Py_FunctionAttributeOffsets[arg])) = value;
  if (arg == MAKE_FUNCTION_ANNOTATE && PyFunction_Check(value) && renamesAnnotators()) {
    static PyObject* const suffix = withoutError(PyUnicode_InternFromString(".__annotate__"));
    PyObject* name = suffix != nullptr
                         ? PyUnicode_Concat(as<PyFunctionObject>(function)->func_qualname, suffix)
                         : PyErr_NoMemory();
    if (name == nullptr) {
      Py_CLEAR(function);
    } else {
      Py_SETREF(as<PyFunctionObject>(value)->func_qualname, name);
    }
  }
  return s.give(0, function);
}

}  // namespace tierup::python::generic

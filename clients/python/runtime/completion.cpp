#include "clients/python/runtime/completion.h"

#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/operators.h"

namespace tierup::python {
namespace {

// Each of these takes the function's result over, and gives the instruction's, or null if it
// raises.

PyObject* asBool(PyObject* result, bool negates) {
  const int truth = result != nullptr ? PyObject_IsTrue(result) : -1;
  Py_XDECREF(result);
  return truth < 0 ? nullptr : PyBool_FromLong((truth != 0) != negates ? 1 : 0);
}

/// What is left of a comparison once the left side has declined.
PyObject* compareReflected(PyObject* left, PyObject* right, int relation) {
  static constexpr std::array kSpellings{"<", "<=", "==", "!=", ">", ">="};
  PyObject* result = Py_TYPE(right)->tp_richcompare(right, left, _Py_SwappedOp[relation]);
  if (result != Py_NotImplemented) {
    return result;
  }
  if (relation == Py_EQ || relation == Py_NE) {
    return (left == right) == (relation == Py_EQ) ? Py_True : Py_False;
  }
  return PyErr_Format(PyExc_TypeError,
                      "'%s' not supported between instances of '%.100s' and '%.100s'",
                      kSpellings[relation], Py_TYPE(left)->tp_name, Py_TYPE(right)->tp_name);
}

/// The other operand has no method to try, unless it is for a comparison.
PyObject* completeOperator(Stack stack, const Instruction& i, PyObject* result) {
  if (result == Py_NotImplemented && i.opcode == COMPARE_OP) {
    result = compareReflected(stack.peek(2), stack.peek(1), i.arg >> 5);
  } else if (result == Py_NotImplemented) {
    result = PyErr_Format(
        PyExc_TypeError, "unsupported operand type(s) for %.100s: '%.100s' and '%.100s'",
        spellingOf(i), Py_TYPE(stack.peek(2))->tp_name, Py_TYPE(stack.peek(1))->tp_name);
  }
  if (i.opcode == BINARY_OP && kDropsLeftOperandFirst) {
    stack.swapTopWith(2);
  }
  stack.drop(2);
  return i.opcode == COMPARE_OP && (i.arg & 16) != 0 ? asBool(result, false) : result;
}

bool isInitialized(PyObject* result) {
  if (result == Py_None) {
    return true;
  }
  PyErr_Format(PyExc_TypeError, "__init__() should return None, not '%.200s'",
               Py_TYPE(result)->tp_name);
  Py_DECREF(result);
  return false;
}

PyObject* refusedBy(void (*refuse)(PyObject*, PyObject*), PyObject* owner, PyObject* result) {
  refuse(owner, result);
  Py_DECREF(result);
  return nullptr;
}

PyObject* asLength(PyObject* result) {
  Py_SETREF(result, PyNumber_Index(result));
  if (result == nullptr) {
    return nullptr;
  }
  const bool isNegative = _PyLong_IsNegative(as<PyLongObject>(result));
  const Py_ssize_t length = isNegative ? -1 : PyNumber_AsSsize_t(result, PyExc_OverflowError);
  Py_DECREF(result);
  if (isNegative) {
    PyErr_SetString(PyExc_ValueError, "__len__() should return >= 0");
  }
  return length >= 0 ? PyLong_FromSsize_t(length) : nullptr;
}

PyObject* completeTruth(PyObject* owner, PyObject* result) {
  if (_PyType_Lookup(Py_TYPE(owner), &_Py_ID(__bool__)) == nullptr) {
    return asBool(asLength(result), false);
  }
  return PyBool_Check(result) ? result : refusedBy(refuseTruth, owner, result);
}

/// Runs the `__init__` of what a `__new__` gave. The operands are those of a CALL or a CALL_KW.
PyObject* initialize(Stack stack, const Instruction& i, PyObject* result) {
  if (PyObject_TypeCheck(result, as<PyTypeObject>(stack.peek(i.consumed))) == 0) {
    return result;
  }
  PyObject* names = i.opcode == CALL_KW ? stack.peek(1) : nullptr;
  const Py_ssize_t count = i.arg - (names != nullptr ? PyTuple_GET_SIZE(names) : 0);
  const Objects arguments(stack.at(i.consumed - 2), i.arg);
  PyObject* positional = arguments ? tupleOf(arguments.data(), count) : nullptr;
  PyObject* named = positional != nullptr && names != nullptr
                        ? _PyStack_AsDict(arguments.data() + count, names)
                        : nullptr;
  if (PyErr_Occurred() != nullptr || Py_TYPE(result)->tp_init(result, positional, named) < 0) {
    Py_CLEAR(result);
  }
  Py_XDECREF(positional);
  Py_XDECREF(named);
  return result;
}

PyObject* completeForCallable(Stack stack, const Instruction& i, PyObject* result) {
  PyObject* callable = stack.peek(i.consumed);
  // That is no callable, but what an `__init__` has in transit. The instance comes next.
  if (PyTuple_CheckExact(callable)) {
    return isInitialized(result) ? Py_NewRef(stack.peek(i.consumed - 1)) : nullptr;
  }
  if (callable == interpreter(&Interpreter::callable_cache).len) {
    return asLength(result);
  }
  return Py_TYPE(callable)->tp_call == PyType_Type.tp_call ? initialize(stack, i, result) : result;
}

PyObject* completeForOperands(Stack stack, const Instruction& i, PyObject* result) {
  switch (i.opcode) {
    case TO_BOOL:
      return completeTruth(stack.peek(1), result);
    case CONTAINS_OP:
      return asBool(result, i.arg != 0);
    case GET_ITER:
      return PyIter_Check(result) != 0 ? result : refusedBy(refuseIterator, stack.peek(1), result);
    case CALL:
    case CALL_KW:
    case CALL_FUNCTION_EX:
      return completeForCallable(stack, i, result);
    default:
      return result;
  }
}

bool completeStep(Stack stack, const Instruction& i) {
  PyObject* iterator = stack.iterator(1);
  const bool isOver =
      (PyGen_CheckExact(iterator) || PyCoro_CheckExact(iterator)) && !isResumable(iterator);
  stack.drop(isOver && i.opcode == FOR_ITER ? 1 : 0);
  return isOver;
}

}  // namespace

bool completeCall(Stack stack, const Instruction& i, PyObject* result) {
  if (result == nullptr) {
    return i.opcode == FOR_ITER && clearEndOfIteration(stack);
  }
  const int kept = stack.depth() - i.base();
  if (kept == 0 && i.produced != 0) {
    stack.push(result);
    return i.jump >= 0 && completeStep(stack, i);
  }
  if (i.produced == 0) {
    Py_DECREF(result);
    stack.drop(kept);
  } else if (kept < i.consumed) {
    // It has kept only the instance.
    isInitialized(result);
  } else {
    const bool isOperator = i.opcode == BINARY_OP || i.opcode == COMPARE_OP;
    result =
        isOperator ? completeOperator(stack, i, result) : completeForOperands(stack, i, result);
    if (stack.replace(isOperator ? 0 : kept, result) && i.produced == 2) {
      stack.push(PyStackRef_NULL);
    }
  }
  return false;
}

bool clearEndOfIteration(Stack stack) {
  if (PyErr_ExceptionMatches(PyExc_StopIteration) == 0) {
    return false;
  }
  _PyEval_MonitorRaise(stack.thread, stack.frame, stack.frame->instr_ptr);
  PyErr_Clear();
  return true;
}

Outcome endIteration(Stack stack) {
  state.hasJumped = clearEndOfIteration(stack);
  return state.hasJumped && isCurrent(stack.frame) ? kJump : kStop;
}

}  // namespace tierup::python

#include "clients/python/runtime/operators.h"

namespace tierup::python {
namespace {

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

}  // namespace

PyObject* methodNameOf(const Instruction& i, bool isInPlace) {
  const std::array relations{&_Py_ID(__lt__), &_Py_ID(__le__), &_Py_ID(__eq__),
                             &_Py_ID(__ne__), &_Py_ID(__gt__), &_Py_ID(__ge__)};
  // clang-format off
  const std::array<PyObject*, NB_SUBSCR + 1> operations{
      &_Py_ID(__add__), &_Py_ID(__and__), &_Py_ID(__floordiv__), &_Py_ID(__lshift__),
      &_Py_ID(__matmul__), &_Py_ID(__mul__), &_Py_ID(__mod__), &_Py_ID(__or__), nullptr,
      &_Py_ID(__rshift__), &_Py_ID(__sub__), &_Py_ID(__truediv__), &_Py_ID(__xor__),
      &_Py_ID(__iadd__), &_Py_ID(__iand__), &_Py_ID(__ifloordiv__), &_Py_ID(__ilshift__),
      &_Py_ID(__imatmul__), &_Py_ID(__imul__), &_Py_ID(__imod__), &_Py_ID(__ior__), nullptr,
      &_Py_ID(__irshift__), &_Py_ID(__isub__), &_Py_ID(__itruediv__), &_Py_ID(__ixor__),
      &_Py_ID(__getitem__)};
  // clang-format on
  if (i.opcode == BINARY_OP) {
    return operations[isInPlace || i.arg == NB_SUBSCR ? i.arg : i.arg % NB_INPLACE_ADD];
  }
  return i.opcode == COMPARE_OP ? relations[i.arg >> 5] : &_Py_ID(__setitem__);
}

const char* spellingOf(const Instruction& binaryOperation) {
  static constexpr std::array kSpellings{"+",  "&",  "//", "<<",  "@",   "*",  "%",   "|",   "**",
                                         ">>", "-",  "/",  "^",   "+=",  "&=", "//=", "<<=", "@=",
                                         "*=", "%=", "|=", "**=", ">>=", "-=", "/=",  "^=",  "[]"};
  return kSpellings[binaryOperation.arg];
}

bool completeOperator(Stack stack, const Instruction& i) {
  PyObject* result = stack.take();
  if (result == Py_NotImplemented && i.opcode == COMPARE_OP) {
    result = compareReflected(stack.peek(2), stack.peek(1), i.arg >> 5);
  } else if (result == Py_NotImplemented) {
    result = PyErr_Format(
        PyExc_TypeError, "unsupported operand type(s) for %.100s: '%.100s' and '%.100s'",
        spellingOf(i), Py_TYPE(stack.peek(2))->tp_name, Py_TYPE(stack.peek(1))->tp_name);
  }
  if (i.opcode == BINARY_OP) {
    std::swap(*stack.at(1), *stack.at(2));
  }
  stack.drop(2);
  if (result != nullptr && i.opcode == COMPARE_OP && (i.arg & 16) != 0) {
    const int truth = PyObject_IsTrue(result);
    Py_SETREF(result, truth < 0 ? nullptr : PyBool_FromLong(truth));
  }
  if (result != nullptr) {
    stack.push(result);
  }
  return result != nullptr;
}

}  // namespace tierup::python

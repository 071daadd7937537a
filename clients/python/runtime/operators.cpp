#include "clients/python/runtime/operators.h"

namespace tierup::python {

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
  if (i.opcode == CONTAINS_OP) {
    return &_Py_ID(__contains__);
  }
  return i.opcode == COMPARE_OP ? relations[i.arg >> 5] : &_Py_ID(__setitem__);
}

PyObject* reflectedNameOf(const Instruction& binaryOperation) {
  // clang-format off
  const std::array<PyObject*, NB_INPLACE_ADD> operations{
      &_Py_ID(__radd__), &_Py_ID(__rand__), &_Py_ID(__rfloordiv__), &_Py_ID(__rlshift__),
      &_Py_ID(__rmatmul__), &_Py_ID(__rmul__), &_Py_ID(__rmod__), &_Py_ID(__ror__), nullptr,
      &_Py_ID(__rrshift__), &_Py_ID(__rsub__), &_Py_ID(__rtruediv__), &_Py_ID(__rxor__)};
  // clang-format on
  return operations[binaryOperation.arg % NB_INPLACE_ADD];
}

const char* spellingOf(const Instruction& binaryOperation) {
  static constexpr std::array kSpellings{"+",  "&",  "//", "<<",  "@",   "*",  "%",   "|",   "**",
                                         ">>", "-",  "/",  "^",   "+=",  "&=", "//=", "<<=", "@=",
                                         "*=", "%=", "|=", "**=", ">>=", "-=", "/=",  "^=",  "[]"};
  return kSpellings[binaryOperation.arg];
}

}  // namespace tierup::python

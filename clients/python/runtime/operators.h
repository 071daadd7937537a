// The Python methods that operators call, which native code runs as it does any function.
#pragma once

#include "clients/python/runtime/stack.h"

namespace tierup::python {

/// The name of the method that the instruction calls on its left operand; null for `**`, which has
/// other errors. An operator that assigns has two.
PyObject* methodNameOf(const Instruction& i, bool isInPlace);

/// As the source has it.
const char* spellingOf(const Instruction& binaryOperation);

/// Replaces two operands, and what the left one's method gave, with the result. The right one is a
/// plain number, or of the same class. False if it raises.
bool completeOperator(Stack stack, const Instruction& i);

}  // namespace tierup::python

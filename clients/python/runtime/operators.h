// The Python methods that operators call, which native code runs as it does any function.
#pragma once

#include "clients/python/vm/bytecode.h"

namespace tierup::python {

/// The name of the method that the instruction calls on its left operand; null for `**`, which has
/// other errors. An operator that assigns has two.
PyObject* methodNameOf(const Instruction& i, bool isInPlace);

/// The same for its right operand.
PyObject* reflectedNameOf(const Instruction& binaryOperation);

/// As the source has it.
const char* spellingOf(const Instruction& binaryOperation);

}  // namespace tierup::python

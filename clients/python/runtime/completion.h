// What is left of an instruction once the Python function that it ran is over. Native code does
// the usual cases itself, and exits for these.
//
// Where C code would have called the function, the instruction has kept its operands meanwhile.
// They and the instruction tell what that C code would do with the result.
#pragma once

#include "clients/python/runtime/stack.h"

namespace tierup::python {

/// Takes the function's result over; null if it has raised. Gives whether the instruction jumps. It
/// may raise.
bool completeCall(Stack stack, const Instruction& i, PyObject* result);

/// For a FOR_ITER whose iterator has raised. True, with the exception gone, if that is its end.
bool clearEndOfIteration(Stack stack);
/// The same for native code, as a generic instruction.
Outcome endIteration(Stack stack);

}  // namespace tierup::python

// An exception's way from the instruction that raised it to a handler, or out of the frame.
#pragma once

#include "clients/python/runtime/stack.h"

namespace tierup::python {

/// For the innermost frame, and the exception that is on its way.
void addToTraceback(PyFrame* frame);

/// Adds the frame to the traceback and empties its stack down to the handler's. If there is a
/// handler, leaves the frame at its start with the exception on the stack, and gives true.
bool unwind(PyThreadState* thread, PyFrame* frame);

/// Pops a frame that had no handler.
void popAfterUnwinding(PyThreadState* thread, PyFrame* frame);

/// `unwind`, for an instruction that has a handler.
Outcome catchException(Stack stack);

/// `unwind`, for one that has none. The frame is popped.
void propagateException(Stack stack);

}  // namespace tierup::python

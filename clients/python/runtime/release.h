// Freeing objects where the frames are not up to date, so that no finalizer may run. Native code
// frees what is only memory, and defers the rest to the end of the instruction.
#pragma once

#include "clients/python/runtime/stack.h"

namespace tierup::python {

/// Drops a reference: the last, or any while objects are deferred. False if anything is deferred.
bool freeOrDefer(PyObject* object);

/// An estimate of whether dropping one reference to the object would defer anything.
bool wouldDefer(PyObject* object);

void releaseDeferred();

/// `releaseDeferred`, for native code.
Outcome runFinalizers(Stack stack);
/// The same, for native code that has unlinked its frame.
void runFinalizersAfterReturn();

}  // namespace tierup::python

// The ways into and out of a blind handler, which need no exception or no traceback.
#pragma once

#include "clients/python/runtime/unmade_exceptions.h"
#include "clients/python/translate/tracelet.h"

namespace tierup::python {

/// Goes to the handler's body, for an instruction that has had no effect. With no handler, it gives
/// a note to the caller if the frame is inlined in one that takes notes, and is otherwise generic.
using Miss = std::function<void(const Operands& arguments)>;
/// Empty unless the instruction has been seen to raise, and a blind handler may catch this.
Miss planMiss(Tracelet& t, Failure failure, PyObject* type);

/// The same for a subscript of a built-in container.
Miss planMissIn(Tracelet& t, Kind kind);

/// For a `raise` of a class, or the call of a class that the next instruction raises. False, with
/// nothing emitted, if the exception must be made.
bool translateRaise(Tracelet& t);

/// The word for the frame of a callee that may give a note, as a second result; or else 0.
int64_t wordForCallee(const Tracelet& t);
/// For that note, above the operands that are kept. Leaves for the handler's body if it catches the
/// exception, and otherwise raises it and gives 0.
Val takeNote(Tracelet& t, int kept);

/// Has the instruction's handler take the exception that is on its way, and gives the Outcome. The
/// way into a blind handler's body is a side path.
Val callCatcher(Tracelet& t, int firstOverwritten);

void translateEndOfHandler(Tracelet& t);

}  // namespace tierup::python

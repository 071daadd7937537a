// The ways into and out of a blind handler, which need no exception or no traceback.
#pragma once

#include "clients/python/runtime/unmade_exceptions.h"
#include "clients/python/translate/tracelet.h"

namespace tierup::python {

/// Goes to the handler's body, for an instruction that has had no effect.
using Miss = std::function<void(const Operand& object)>;
/// Empty unless the instruction has been seen to raise, and a blind handler catches this.
Miss planMiss(Tracelet& t, Failure failure);

/// The same for a subscript of a built-in container.
Miss planMissIn(Tracelet& t, Kind kind);

/// Has the instruction's handler take the exception that is on its way, and gives the Outcome. The
/// way into a blind handler's body is a side path.
Val callCatcher(Tracelet& t, int firstOverwritten);

void translateEndOfHandler(Tracelet& t);

}  // namespace tierup::python

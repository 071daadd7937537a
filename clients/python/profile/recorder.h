// Records the instructions that the generic executor runs.
#pragma once

#include "clients/python/runtime/frame.h"

namespace tierup::python {

/// Before an instruction. False, and nothing is recorded, once the function's window is spent.
bool recordOperands(Frame* frame, Function& function, int pc);
/// After it. `flags` has Seen bits; `result` is null if it gave none.
void recordOutcome(Function& function, int pc, uint32_t flags, bool hasJumped, const Value* result);

}  // namespace tierup::python

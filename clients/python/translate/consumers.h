// A generator or a callback does its consumer's step for the usual items, and goes on.
#pragma once

#include "clients/python/translate/instructions.h"

namespace tierup::python {

/// Checks that the consumer would simply take the item, and does that. Gives what to release.
using Step = std::function<Operands(const Operand& item, Val sink)>;

/// Emits `absorb` for each consumer and kind of item that the instruction has seen, behind a check
/// of the frame's arrival. A check that fails leads to `otherwise`.
void absorbOr(Tracelet& t, const std::function<void(const Step&, Arrival)>& absorb,
              const Plan& otherwise);

/// At a RETURN_VALUE in the region's own frame.
void startAgainOr(Tracelet& t, const Plan& otherwise);

}  // namespace tierup::python

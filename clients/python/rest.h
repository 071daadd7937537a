// Silences the calls of functions that wait for their turn to ask for code. An event costs as much
// as several instructions, and in a large program dozens of functions wait for seconds.
//
// Only an event can end a rest, so whatever can run for long keeps its events: every loop, and
// every function that recurses.
#pragma once

#include "clients/python/function.h"

namespace tierup::python {

/// Whether the function, whose call was just counted, is to be silenced until the next waking.
bool rest(Function& function, const PyFrame* frame);
/// Resting functions get their events again, from their next call.
void wakeRestingFunctions();
/// For when the sites that were to look for replies have stopped running.
void wakeIfOverdue();

}  // namespace tierup::python

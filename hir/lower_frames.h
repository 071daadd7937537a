// Makes the upkeep of the VM's frames explicit. It runs once, after the optimizer.
#pragma once

#include "hir/graph.h"

namespace tierup::hir {

/// Each `call_vm` loses its state, and is surrounded by the `store_slot`s and frame helper calls
/// that the state asked for. Each exit's state keeps only the slots that memory does not hold.
/// Slots that a loop leaves alone are written before it. A value that a slot holds may be taken
/// from there: see frames/reloads.h. Values may be left unused.
void lowerFrames(Graph& graph);

}  // namespace tierup::hir

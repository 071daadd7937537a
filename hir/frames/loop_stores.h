// Writing slots ahead of the loops that leave them alone.
#pragma once

#include "hir/graph.h"

namespace tierup::hir {

/// Adds a `store_slot` before each loop for each slot that has one value in all its states, whether
/// or not memory already holds it. The loop's exits and calls then need not keep the value at hand.
/// A loop without a `call_vm` gets no stores, not even ahead of a loop inside it.
void storeBeforeLoops(Graph& graph);

}  // namespace tierup::hir

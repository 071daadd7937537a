// Checks the invariants of a graph.
#pragma once

#include "hir/graph.h"

namespace tierup::hir {

/// Throws std::logic_error, naming the place as `print` does, unless:
/// - each block is phis, other instructions, then one that ends it, and each is listed once;
/// - successors match the terminator and the predecessors, and every block is reachable;
/// - immediates are in range, and operands and results have the Reps that the op table gives;
/// - each use is dominated by its definition;
/// - the ops that exit have a state, with ascending frames and slots;
/// - recipes are well formed, and only the states of exits reach a `virtual`.
void verify(const Graph& graph);

}  // namespace tierup::hir

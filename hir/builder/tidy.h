// Removes what the builder made in case it was needed.
#pragma once

#include "hir/graph.h"

namespace tierup::hir {

/// Removes unreachable blocks, phis that only pass one value round a loop, and unused values.
void tidy(Graph& graph);

}  // namespace tierup::hir

// Abstract interpretation of a whole graph, optimistic about phis and about which edges are taken.
#pragma once

#include <functional>

#include "hir/analysis/fact_scope.h"
#include "hir/graph.h"

namespace tierup::hir {

/// Finds the facts of all values, then calls `visit` with each instruction that control can reach,
/// other than states. The scope has the instruction's own fact, and those that hold just before it.
/// The graph must not change meanwhile.
void interpretAbstractly(const Graph& graph,
                         const std::function<void(ValueId, const FactScope&)>& visit);

}  // namespace tierup::hir

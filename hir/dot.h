// A graph as Graphviz input.
#pragma once

#include <string>

#include "hir/graph.h"

namespace tierup::hir {

/// A node for each block, holding its text form, and an edge for each successor.
std::string printDot(const Graph& graph);

}  // namespace tierup::hir

// The bit-vector dataflow solver, for forward and backward problems. A bit holds where it does on
// some path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "hir/analysis/bit_set.h"
#include "hir/analysis/order.h"
#include "hir/graph.h"

namespace tierup::hir {

enum class Direction : uint8_t { Forward, Backward };

struct DataflowProblem {
  Direction direction = Direction::Forward;
  size_t bits = 0;
  /// Carries the set across a block, in the problem's direction. It must be monotone. The set
  /// starts empty at the entry, or for a backward problem where there is no successor.
  std::function<void(BlockId, BitSet&)> transfer;
  /// Optional: carries the set along the graph's edge from one block to another, as phis need.
  std::function<void(BlockId from, BlockId to, BitSet&)> transferEdge;
};

/// The sets at the start and at the end of each reachable block, by block index.
struct DataflowSolution {
  std::vector<BitSet> atStart;
  std::vector<BitSet> atEnd;
};

DataflowSolution solve(const Graph& graph, const BlockOrder& order, const DataflowProblem& problem);

}  // namespace tierup::hir

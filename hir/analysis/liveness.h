// Which values may still be used.
#pragma once

#include <cstdint>
#include <vector>

#include "hir/analysis/dataflow.h"
#include "hir/analysis/order.h"
#include "hir/graph.h"

namespace tierup::hir {

/// A phi uses its operand at the end of the predecessor. A `state` or a `virtual` only describes,
/// so its operands stay live for as long as it does.
class Liveness {
 public:
  Liveness(const Graph& graph, const BlockOrder& order);

  /// At the start of a block, before its phis.
  [[nodiscard]] bool isLiveIn(BlockId block, ValueId id) const;
  [[nodiscard]] bool isLiveOut(BlockId block, ValueId id) const;

 private:
  /// Gives a bit to each value that is used outside its block, or by a phi.
  size_t numberValues(const BlockOrder& order);
  [[nodiscard]] bool isIn(const BitSet& set, ValueId id) const;

  const Graph& graph_;
  std::vector<uint32_t> bits_;
  DataflowSolution live_;
};

}  // namespace tierup::hir

// Which inlined frames are pushed, in a VM that keeps them so from one `call_vm` to the next.
#pragma once

#include <cstddef>
#include <vector>

#include "hir/analysis/order.h"
#include "hir/graph.h"

namespace tierup::hir {

/// Frames are pushed from the outermost inwards, so a number says which.
struct PushedFrames {
  /// The inlined frames that are pushed on every path here, and on some.
  size_t least = 0;
  size_t most = 0;

  /// Moves past an instruction that still has its state.
  void pass(const Graph& graph, const Instr& instr);
  /// Whether this is a `pop_frame` of a frame that no path has pushed.
  [[nodiscard]] bool isNeedlessPop(const Graph& graph, const Instr& instr) const;

  bool operator==(const PushedFrames&) const = default;
};

/// At the start of each reachable block, by block index. None in a VM without `pop_frame`.
std::vector<PushedFrames> findPushedFrames(const Graph& graph, const BlockOrder& order);

}  // namespace tierup::hir

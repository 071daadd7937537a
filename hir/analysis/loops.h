// The nest of loops, irreducible ones included.
#pragma once

#include <cstdint>
#include <vector>

#include "hir/analysis/order.h"
#include "hir/graph.h"

namespace tierup::hir {

inline constexpr uint32_t kNoLoop = UINT32_MAX;

/// A header, and the blocks on the cycles through it that visit no block earlier in the order.
/// Every cycle of the graph passes through the header of a loop that holds all its blocks.
struct Loop {
  BlockId header = kNoBlock;
  /// In reverse postorder, so the header is first. Those of inner loops are included.
  std::vector<BlockId> blocks;
  /// The blocks of the loop that have an edge to the header.
  std::vector<BlockId> latches;
  /// An index into Loops::all, lower than this loop's.
  uint32_t parent = kNoLoop;
  /// False if control can also enter at another block than the header.
  bool isReducible = true;
  bool isInnermost = true;
};

class Loops {
 public:
  Loops(const Graph& graph, const BlockOrder& order);

  /// Each loop comes before those inside it.
  [[nodiscard]] const std::vector<Loop>& all() const { return loops_; }
  /// The innermost loop that holds a block, or null. Blocks added later are in no loop.
  [[nodiscard]] const Loop* innermost(BlockId block) const;
  /// The loop with this header, or null.
  [[nodiscard]] const Loop* headedBy(BlockId block) const;
  [[nodiscard]] bool contains(const Loop& loop, BlockId block) const;

 private:
  void addLoop(const Graph& graph, const BlockOrder& order, BlockId header);

  std::vector<Loop> loops_;
  std::vector<uint32_t> innermost_;
  /// Scratch: the last loop whose backward search reached each block.
  std::vector<uint32_t> searched_;
};

/// The predecessors of the header that are not latches.
std::vector<BlockId> entriesOf(const Graph& graph, const Loop& loop);
/// An estimate from the blocks' weights; infinite if they do not tell.
double iterationsPerEntry(const Graph& graph, const Loop& loop);

}  // namespace tierup::hir

// The dominator tree of the reachable blocks.
#pragma once

#include <cstdint>
#include <vector>

#include "hir/analysis/order.h"
#include "hir/graph.h"

namespace tierup::hir {

class Dominators {
 public:
  explicit Dominators(const Graph& graph);

  [[nodiscard]] const BlockOrder& order() const { return order_; }
  /// The immediate dominator; kNoBlock for the entry and for unreachable blocks.
  [[nodiscard]] BlockId parent(BlockId block) const { return nodes_[index(block)].parent; }
  /// The number of strict dominators.
  [[nodiscard]] uint32_t depth(BlockId block) const { return nodes_[index(block)].depth; }
  /// In constant time. A block dominates itself. False if either is unreachable.
  [[nodiscard]] bool dominates(BlockId above, BlockId below) const {
    const Node& top = nodes_[index(above)];
    return nodes_[index(below)].number - top.number < top.size;
  }
  /// The deepest block that dominates both.
  [[nodiscard]] BlockId commonDominator(BlockId first, BlockId second) const;
  /// The tree in preorder, with siblings in reverse postorder. In a reducible graph, a block comes
  /// after all its predecessors but those that it dominates.
  [[nodiscard]] const std::vector<BlockId>& preorder() const { return preorder_; }

 private:
  struct Node {
    BlockId parent = kNoBlock;
    uint32_t depth = 0;
    /// The position in preorder, and the size of the subtree.
    uint32_t number = UINT32_MAX;
    uint32_t size = 0;
  };

  void findParents(const Graph& graph);
  void numberTree();

  BlockOrder order_;
  std::vector<Node> nodes_;
  std::vector<BlockId> preorder_;
};

/// By block index: the blocks that it does not strictly dominate, but one of whose predecessors it
/// dominates.
std::vector<std::vector<BlockId>> dominanceFrontiers(const Graph& graph,
                                                     const Dominators& dominators);

}  // namespace tierup::hir

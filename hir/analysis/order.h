// The reachable blocks in reverse postorder.
#pragma once

#include <cstdint>
#include <vector>

#include "hir/graph.h"

namespace tierup::hir {

/// Each block comes before its successors, except along the edges that close cycles.
class BlockOrder {
 public:
  explicit BlockOrder(const Graph& graph);

  [[nodiscard]] const std::vector<BlockId>& blocks() const { return blocks_; }
  [[nodiscard]] auto begin() const { return blocks_.begin(); }
  [[nodiscard]] auto end() const { return blocks_.end(); }
  [[nodiscard]] bool reaches(BlockId block) const { return position(block) != kUnreached; }
  /// The index in `blocks`.
  [[nodiscard]] uint32_t position(BlockId block) const { return positions_[index(block)]; }
  /// Whether an edge between reachable blocks closes a cycle.
  [[nodiscard]] bool isBackEdge(BlockId from, BlockId to) const {
    return position(from) >= position(to);
  }

 private:
  static constexpr uint32_t kUnreached = UINT32_MAX;

  std::vector<BlockId> blocks_;
  std::vector<uint32_t> positions_;
};

}  // namespace tierup::hir

#include "hir/analysis/order.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace tierup::hir {

BlockOrder::BlockOrder(const Graph& graph) : positions_(graph.blocks.size(), kUnreached) {
  blocks_.reserve(graph.blocks.size());
  // Successors are searched last to first, so that the first one comes first in the order.
  std::vector<std::pair<BlockId, size_t>> path;
  const auto enter = [&](BlockId block) {
    positions_[index(block)] = 0;
    path.emplace_back(block, graph[block].successors.size());
  };
  enter(kEntryBlock);
  while (!path.empty()) {
    auto& [block, remaining] = path.back();
    if (remaining == 0) {
      blocks_.push_back(block);
      path.pop_back();
    } else if (const BlockId next = graph[block].successors[--remaining]; !reaches(next)) {
      enter(next);
    }
  }
  std::ranges::reverse(blocks_);
  for (uint32_t i = 0; i < blocks_.size(); ++i) {
    positions_[index(blocks_[i])] = i;
  }
}

}  // namespace tierup::hir

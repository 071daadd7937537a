#include "hir/analysis/dominators.h"

#include <cstddef>

namespace tierup::hir {

Dominators::Dominators(const Graph& graph) : order_(graph), nodes_(graph.blocks.size()) {
  findParents(graph);
  numberTree();
}

BlockId Dominators::commonDominator(BlockId first, BlockId second) const {
  while (first != second) {
    BlockId& later = order_.position(first) > order_.position(second) ? first : second;
    later = parent(later);
  }
  return first;
}

// The iteration of Cooper, Harvey and Kennedy. A reducible graph settles in one round.
void Dominators::findParents(const Graph& graph) {
  for (bool changed = true; changed;) {
    changed = false;
    for (const BlockId block : order_) {
      BlockId common = kNoBlock;
      for (const BlockId predecessor : graph[block].predecessors) {
        if (predecessor == kEntryBlock || parent(predecessor) != kNoBlock) {
          common = common == kNoBlock ? predecessor : commonDominator(common, predecessor);
        }
      }
      if (block != kEntryBlock && common != parent(block)) {
        nodes_[index(block)].parent = common;
        changed = true;
      }
    }
  }
}

void Dominators::numberTree() {
  const std::vector<BlockId>& blocks = order_.blocks();
  for (size_t i = blocks.size(); i-- > 0;) {
    Node& node = nodes_[index(blocks[i])];
    ++node.size;
    if (node.parent != kNoBlock) {
      nodes_[index(node.parent)].size += node.size;
    }
  }
  preorder_.resize(blocks.size());
  std::vector<uint32_t> nextChildNumber(nodes_.size());
  for (const BlockId block : blocks) {
    Node& node = nodes_[index(block)];
    node.number = 0;
    if (node.parent != kNoBlock) {
      node.depth = depth(node.parent) + 1;
      node.number = nextChildNumber[index(node.parent)];
      nextChildNumber[index(node.parent)] += node.size;
    }
    nextChildNumber[index(block)] = node.number + 1;
    preorder_[node.number] = block;
  }
}

std::vector<std::vector<BlockId>> dominanceFrontiers(const Graph& graph,
                                                     const Dominators& dominators) {
  std::vector<std::vector<BlockId>> frontiers(graph.blocks.size());
  for (const BlockId block : dominators.order()) {
    for (BlockId above : graph[block].predecessors) {
      while (dominators.order().reaches(above) && above != dominators.parent(block)) {
        std::vector<BlockId>& frontier = frontiers[index(above)];
        if (!frontier.empty() && frontier.back() == block) {
          break;
        }
        frontier.push_back(block);
        above = dominators.parent(above);
      }
    }
  }
  return frontiers;
}

}  // namespace tierup::hir

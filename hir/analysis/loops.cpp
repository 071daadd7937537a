#include "hir/analysis/loops.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>

#include "hir/edit.h"

namespace tierup::hir {

Loops::Loops(const Graph& graph, const BlockOrder& order)
    : innermost_(graph.blocks.size(), kNoLoop), searched_(graph.blocks.size(), kNoLoop) {
  for (const BlockId block : order) {
    if (std::ranges::any_of(graph[block].predecessors, [&](BlockId from) {
          return order.reaches(from) && order.isBackEdge(from, block);
        })) {
      addLoop(graph, order, block);
    }
  }
}

void Loops::addLoop(const Graph& graph, const BlockOrder& order, BlockId header) {
  const auto number = static_cast<uint32_t>(loops_.size());
  Loop loop{.header = header, .blocks = {header}, .parent = innermost_[index(header)]};

  // The loop's blocks both reach the header and are reached from it.
  std::vector<BlockId> pending = {header};
  while (!pending.empty()) {
    const BlockId block = pending.back();
    pending.pop_back();
    for (const BlockId from : graph[block].predecessors) {
      if (order.reaches(from) && order.position(from) > order.position(header) &&
          std::exchange(searched_[index(from)], number) != number) {
        pending.push_back(from);
      }
    }
  }
  innermost_[index(header)] = number;
  for (size_t i = 0; i < loop.blocks.size(); ++i) {
    const BlockId block = loop.blocks[i];
    for (const BlockId to : graph[block].successors) {
      if (to == header) {
        loop.latches.push_back(block);
      } else if (searched_[index(to)] == number &&
                 std::exchange(innermost_[index(to)], number) != number) {
        loop.blocks.push_back(to);
      }
    }
  }
  std::ranges::sort(loop.blocks, {}, [&](BlockId block) { return order.position(block); });

  const auto isOutside = [&](BlockId block) {
    return order.reaches(block) && innermost_[index(block)] != number;
  };
  loop.isReducible = std::ranges::none_of(loop.blocks, [&](BlockId block) {
    return block != header && std::ranges::any_of(graph[block].predecessors, isOutside);
  });
  if (loop.parent != kNoLoop) {
    loops_[loop.parent].isInnermost = false;
  }
  loops_.push_back(std::move(loop));
}

const Loop* Loops::innermost(BlockId block) const {
  const bool isInLoop = index(block) < innermost_.size() && innermost_[index(block)] != kNoLoop;
  return isInLoop ? &loops_[innermost_[index(block)]] : nullptr;
}

const Loop* Loops::headedBy(BlockId block) const {
  const Loop* loop = innermost(block);
  return loop != nullptr && loop->header == block ? loop : nullptr;
}

bool Loops::contains(const Loop& loop, BlockId block) const {
  const Loop* around = innermost(block);
  while (around != nullptr && around > &loop) {
    around = around->parent == kNoLoop ? nullptr : &loops_[around->parent];
  }
  return around == &loop;
}

std::vector<BlockId> entriesOf(const Graph& graph, const Loop& loop) {
  std::vector<BlockId> entries = graph[loop.header].predecessors;
  std::erase_if(entries, [&](BlockId from) { return std::ranges::count(loop.latches, from) != 0; });
  return entries;
}

double iterationsPerEntry(const Graph& graph, const Loop& loop) {
  double entered = 0;
  for (const BlockId from : entriesOf(graph, loop)) {
    entered += edgeWeight(graph, from, loop.header);
  }
  const double runs = graph[loop.header].weight;
  return entered > 0 && runs > 0 ? runs / entered : std::numeric_limits<double>::infinity();
}

}  // namespace tierup::hir

#include "first_tier/lifetimes.h"

#include <algorithm>
#include <numeric>

namespace tierup::first_tier {
namespace {

constexpr uint32_t kNobody = UINT32_MAX;

std::vector<Interval> numberBlocks(const lir::Function& function, std::span<const uint32_t> order) {
  std::vector<Interval> extents(function.blocks.size());
  Position next = 2;
  for (const uint32_t block : order) {
    extents[block] = {next, next + static_cast<Position>(2 * function.blocks[block].instrs.size())};
    next = extents[block].to + 2;
  }
  return extents;
}

}  // namespace

void Lists::seal(size_t keys) {
  starts_.assign(keys + 2, 0);
  for (const auto& [key, item] : added_) {
    ++starts_[key + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  items_.resize(added_.size());
  for (const auto& [key, item] : added_) {
    items_[starts_[key + 1]++] = item;
  }
}

Lifetimes::Lifetimes(const lir::Function& function, std::vector<bool> isFolded)
    : function_(function),
      isFolded_(std::move(isFolded)),
      loopEnds_(function.blocks.size()),
      spans_(function.instrs.size()) {
  layOut();
  findLiveness();
}

Position Lifetimes::nextWarmCall(Position after) const {
  const auto call = std::ranges::upper_bound(warmCalls_, after);
  return call == warmCalls_.end() ? kNever : *call;
}

bool Lifetimes::isLiveIn(uint32_t block, Value value) const {
  return std::ranges::binary_search(liveIn_[block], index(value));
}

void Lifetimes::layOut() {
  const auto isWarm = [&](uint32_t block) { return !function_.blocks[block].isCold; };
  std::ranges::copy_if(function_.order, std::back_inserter(layout_), isWarm);
  const size_t warmCount = layout_.size();
  std::ranges::remove_copy_if(function_.order, std::back_inserter(layout_), isWarm);
  extents_ = numberBlocks(function_, layout_);
  for (const uint32_t block : std::span(layout_).first(warmCount)) {
    warmEnd_ = extents_[block].from;
    for (const Value id : function_.blocks[block].instrs) {
      warmEnd_ += 2;
      if (function_[id].isCall()) {
        warmCalls_.push_back(warmEnd_);
      }
    }
    ++warmEnd_;
    for (const lir::Edge& edge : function_.blocks[block].edges()) {
      if (extents_[edge.to].from < warmEnd_) {
        loopEnds_[edge.to] = warmEnd_;
      }
    }
  }
}

void Lifetimes::findLiveness() {
  const std::vector<Interval> inOrder = numberBlocks(function_, function_.order);
  const auto cover = [&](Value value, Position position) {
    Interval& span = spans_[index(value)];
    span = {std::min(span.from, position), std::max(span.to, position)};
  };

  Lists userBlocks;
  std::vector<uint32_t> lastUser(function_.instrs.size(), kNobody);
  for (const uint32_t id : layout_) {
    const lir::Block& block = function_.blocks[id];
    for (const Value phi : block.phis) {
      cover(phi, inOrder[id].from);
      // Its edges write it.
      for (const uint32_t from : block.predecessors) {
        cover(phi, inOrder[from].to + 1);
      }
    }
    for (Position position = inOrder[id].from; const Value value : block.instrs) {
      cover(value, position += 2);
    }
    forEachUse(id, [&](Value value, Position position, bool isByExit) {
      cover(value, position - extents_[id].from + inOrder[id].from);
      if (!isByExit) {
        registerUses_.add(index(value), position);
      }
      if (function_[value].block != id && std::exchange(lastUser[index(value)], id) != id) {
        userBlocks.add(index(value), id);
      }
    });
  }
  registerUses_.seal(function_.instrs.size());
  userBlocks.seal(function_.instrs.size());

  // Each value is live on the paths from its users back to its definition.
  std::vector<uint32_t> lastLive(function_.blocks.size(), kNobody);
  std::vector<uint32_t> work;
  for (uint32_t value = 0; value < function_.instrs.size(); ++value) {
    work.assign(userBlocks[value].begin(), userBlocks[value].end());
    while (!work.empty()) {
      const uint32_t block = work.back();
      work.pop_back();
      if (block == function_.instrs[value].block ||
          std::exchange(lastLive[block], value) == value) {
        continue;
      }
      liveIn_.add(block, value);
      cover(Value{value}, inOrder[block].from);
      for (const uint32_t from : function_.blocks[block].predecessors) {
        cover(Value{value}, inOrder[from].to + 1);
        work.push_back(from);
      }
    }
  }
  liveIn_.seal(function_.blocks.size());
}

}  // namespace tierup::first_tier

// The order in which code is made, and where in it each value is needed.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lir/function.h"

namespace tierup::first_tier {

using lir::Value;

/// Instructions are two apart, in the order of the code.
using Position = uint32_t;
inline constexpr Position kNever = UINT32_MAX;

/// With both ends.
struct Interval {
  Position from = kNever;
  Position to = 0;
};

/// Lists of numbers by key, in one allocation.
class Lists {
 public:
  void add(uint32_t key, uint32_t item) { added_.emplace_back(key, item); }
  /// Ends the adding. Each list is in the order of its additions.
  void seal(size_t keys);
  [[nodiscard]] std::span<const uint32_t> operator[](uint32_t key) const {
    return std::span(items_).subspan(starts_[key], starts_[key + 1] - starts_[key]);
  }

 private:
  std::vector<std::pair<uint32_t, uint32_t>> added_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> items_;
};

class Lifetimes {
 public:
  /// `isFolded` marks the instructions, by value, that become part of their only user.
  Lifetimes(const lir::Function& function, std::vector<bool> isFolded);

  [[nodiscard]] bool isFolded(Value value) const { return isFolded_[index(value)]; }

  /// The warm blocks, then the cold ones. Each but the first comes after one of its predecessors.
  [[nodiscard]] const std::vector<uint32_t>& layout() const { return layout_; }
  /// From the block's phis to its last instruction.
  [[nodiscard]] Interval extentOf(uint32_t block) const { return extents_[block]; }
  /// Where the warm loop that a block heads ends; 0 if it heads none.
  [[nodiscard]] Position loopEnd(uint32_t block) const { return loopEnds_[block]; }
  /// The first call in a warm block after a position, or kNever.
  [[nodiscard]] Position nextWarmCall(Position after) const;
  [[nodiscard]] Position warmEnd() const { return warmEnd_; }

  /// Indices of values, ascending. The block's own phis are not among them.
  [[nodiscard]] std::span<const uint32_t> liveIn(uint32_t block) const { return liveIn_[block]; }
  [[nodiscard]] bool isLiveIn(uint32_t block, Value value) const;
  /// Ascending. An exit takes a value from anywhere, so it is no such use.
  [[nodiscard]] std::span<const Position> usesInRegister(Value value) const {
    return registerUses_[index(value)];
  }
  /// Covers the value's life, in another numbering: one that has each cold block beside its
  /// neighbours. Values whose spans are disjoint can share a stack slot.
  [[nodiscard]] Interval spanOf(Value value) const { return spans_[index(value)]; }

  /// Calls `visit(value, position, isByExit)` for each use, in a block, of a value that has a
  /// place.
  void forEachUse(uint32_t block, const auto& visit) const {
    Position position = extents_[block].from;
    const auto use = [&](Value value, Position at, bool isByExit) {
      if (!function_[value].isInNoBlock()) {
        visit(value, at, isByExit);
      }
    };
    for (const Value id : function_.blocks[block].instrs) {
      position += 2;
      if (isFolded_[index(id)]) {
        continue;
      }
      const lir::Instr& instr = function_[id];
      for (const Value operand : function_.operandsOf(instr)) {
        use(isFolded_[index(operand)] ? function_.operandsOf(function_[operand])[0] : operand,
            position, false);
      }
      // An instruction exits after it has written its result.
      for (const Value value : function_.exitValuesOf(instr)) {
        use(value, position + 1, true);
      }
    }
    for (const lir::Edge& edge : function_.blocks[block].edges()) {
      for (const Value argument : edge.arguments) {
        use(argument, position + 1, false);
      }
    }
  }

 private:
  void layOut();
  void findLiveness();

  const lir::Function& function_;
  std::vector<bool> isFolded_;
  std::vector<uint32_t> layout_;
  std::vector<Interval> extents_;
  std::vector<Position> loopEnds_;
  std::vector<Position> warmCalls_;
  Position warmEnd_ = 0;
  Lists liveIn_;
  Lists registerUses_;
  std::vector<Interval> spans_;
};

}  // namespace tierup::first_tier

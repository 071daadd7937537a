// Copying blocks, for jump threading and loop peeling.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "hir/edit.h"
#include "hir/graph.h"

namespace tierup::hir {

/// A substitution of values. Unlike Replacements, it is not transitive.
class ValueMap {
 public:
  void set(ValueId from, ValueId to) { targets_[from] = to; }
  [[nodiscard]] bool contains(ValueId id) const { return targets_.contains(id); }
  /// A value that was not set stands for itself.
  [[nodiscard]] ValueId operator[](ValueId id) const {
    const auto found = targets_.find(id);
    return found == targets_.end() ? id : found->second;
  }
  [[nodiscard]] Instr substituted(Instr instr) const {
    forEachUse(instr, [&](ValueId& use) { use = (*this)[use]; });
    return instr;
  }

 private:
  std::unordered_map<ValueId, ValueId> targets_;
};

/// Copies groups of blocks, each block at most once, and then restores SSA form in one sweep.
class Duplicator {
 public:
  explicit Duplicator(Graph& graph);

  /// Whether a block holds nothing that must stay single.
  static bool canCopy(const Graph& graph, BlockId block);

  /// Copies blocks that are entered only through the first, and moves the edges from `entries` to
  /// the first's copy, which it gives. Edges to the first block, and out of the group, lead to the
  /// same place from the copies. The copies take `share` of the blocks' weights.
  BlockId copy(std::span<const BlockId> blocks, std::span<const BlockId> entries, double share);

  /// Removes unreachable blocks, and adds the phis that merge values with their copies.
  void finish();

 private:
  [[nodiscard]] bool isInGroup(BlockId block) const;
  [[nodiscard]] ValueId inCopy(ValueId id) const;

  Graph& graph_;
  /// By index of the original, or kNoBlock and kNoValue.
  std::vector<BlockId> blockCopies_;
  std::vector<ValueId> valueCopies_;
  /// The number of the call to `copy`, from 1: the last one, and the one that copied each block.
  uint32_t group_ = 0;
  std::vector<uint32_t> groups_;
};

}  // namespace tierup::hir

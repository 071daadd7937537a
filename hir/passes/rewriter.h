// One walk down the dominator tree that re-emits every instruction through folding and value
// numbering. `simplify` is this walk alone; the passes that track memory add to it.
//
// - Constants move to the start of the entry block. No other instruction moves.
// - A passed guard or a taken branch narrows what it tested in the code that it dominates: later
//   uses get the condition's outcome, the constant that a value equalled, or the value's most
//   refined copy.
// - A VM value is replaced either in all its uses, or by a copy of the same model value. So states
//   that agreed on a slot still agree, which `lowerFrames` needs after a `call_vm`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hir/analysis/dominators.h"
#include "hir/edit.h"
#include "hir/graph.h"
#include "hir/passes/value_table.h"
#include "hir/rounding.h"

namespace tierup::hir {

class Rewriter {
 public:
  explicit Rewriter(Graph& graph);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  /// Returns whether any instruction or edge went away.
  bool run();

  [[nodiscard]] Graph& graph() const { return graph_; }

  /// Adds an instruction at the current place, unless it folds or exists. Gives its value.
  ValueId emit(Opcode opcode, Immediates immediates, std::vector<ValueId> operands = {},
               ValueId state = kNoValue);
  ValueId binary(Opcode opcode, ValueId left, ValueId right) {
    return emit(opcode, {}, {left, right});
  }
  ValueId negation(ValueId condition) { return emit(Opcode::Not, {}, {condition}); }
  ValueId integer(int64_t value) { return emit(Opcode::Int, {value}); }
  ValueId boolean(bool value) { return emit(Opcode::Bool, {value ? 1 : 0}); }

  /// What best stands for a value at the current place.
  ValueId current(ValueId id);
  /// The same, with a `refine` if its type would be wider than the given one.
  ValueId narrowed(ValueId id, TypeSet type);

 protected:
  /// Called once the block's phis are in place; it may add more.
  virtual void enterBlock(BlockId /*block*/) {}
  /// Called with an instruction that is about to be placed. Gives the instruction itself, another
  /// value to use instead, or kNoValue to drop one that has no result.
  virtual ValueId intercept(ValueId id) { return id; }
  /// Called before the block's last instruction is placed, once its successors are final.
  virtual void leaveBlock(BlockId /*block*/) {}

  [[nodiscard]] const Dominators& dominators() const { return dominators_; }
  [[nodiscard]] bool isVisited(BlockId block) const { return isVisited_[index(block)]; }
  /// The current block's list as it was before the walk.
  [[nodiscard]] const std::vector<ValueId>& originalInstrs() const { return originalInstrs_; }

 private:
  [[nodiscard]] bool isReached(BlockId block) const;
  void rewriteBlock(BlockId block);
  void rewritePhis(std::span<const ValueId> phis);
  ValueId samePhi(ValueId phi);
  void finishBlock(ValueId end);
  ValueId rewrite(ValueId id);
  ValueId findOrPlace(ValueId id);
  [[nodiscard]] bool isNumbered(const Instr& instr) const;
  void learnFrom(ValueId id);
  void assume(ValueId condition, bool truth);
  void standFor(ValueId id, ValueId better);
  void replace(ValueId id, ValueId by);

  Graph& graph_;
  Dominators dominators_;
  ValueTable table_;
  Replacements replacements_;
  ClassSet constantClasses_;
  std::vector<ValueId> constants_;
  std::vector<bool> isVisited_;
  /// By block: its end is reached, so the blocks that it dominates may be.
  std::vector<bool> continues_;
  /// By model value: what stands for it in the current scope, or kNoValue.
  std::vector<ValueId> standIns_;
  std::vector<std::pair<ValueId, ValueId>> undoLog_;
  /// By depth in the dominator tree: the log's length at the end of that ancestor.
  std::vector<size_t> scopeEnds_;
  /// By block, and by placed instruction that rounds. One stands only for another of its stretch.
  std::vector<Stretch> blockStretches_;
  std::unordered_map<ValueId, Stretch> valueStretches_;
  Stretch stretch_ = 0;
  BlockId block_ = kNoBlock;
  std::vector<ValueId> originalInstrs_;
  bool isContradiction_ = false;
  bool changed_ = false;
};

}  // namespace tierup::hir

// A Rewriter that also follows what memory holds, along the same walk.
//
// At a merge, a location that every predecessor knows stays known, through a phi if need be. At a
// loop's header, what the loop may write is forgotten, except that a location that it changes only
// by stores to that very address is carried by a phi, and that stores of known types keep a
// location's type known. Nothing is known at the header of an irreducible loop.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "hir/analysis/aliases.h"
#include "hir/analysis/loops.h"
#include "hir/passes/memory_state.h"
#include "hir/passes/rewriter.h"

namespace tierup::hir {

class MemoryRewriter : public Rewriter {
 public:
  explicit MemoryRewriter(Graph& graph);

 protected:
  void enterBlock(BlockId block) override;
  void leaveBlock(BlockId block) override;

  /// Applies the effects of an instruction that is being placed. `intercept` must call it.
  void track(ValueId id);

  [[nodiscard]] const MemoryState& memory() const { return state_; }
  [[nodiscard]] const Aliases& aliases() const { return aliases_; }
  /// A cell's type, with what guards have shown of its value since.
  TypeSet typeOf(const Cell& cell);
  /// What a load of the same location would give after this store.
  ValueId storedValue(ValueId store);

 private:
  [[nodiscard]] bool isVolatile(const Location& location) const;
  /// Updates a cell for a store that may hit it. False if nothing stays known.
  bool survives(Cell& cell, const Location& location, ValueId value);
  void trackStore(ValueId store);

  void merge(BlockId block, std::span<const BlockId> entries);
  ValueId mergeValues(BlockId block, std::span<const ValueId> values);
  /// `values` has one for each visited predecessor, or one for all. On a back edge the phi is its
  /// own operand.
  ValueId addMergePhi(BlockId block, std::span<const ValueId> values);
  void enterLoop(const Loop& loop);
  void carry(BlockId header, Cell& cell);

  Loops loops_;
  Aliases aliases_;
  MemoryState state_;
  /// The index of the first phi that `enterBlock` added to the current block.
  size_t firstNewPhi_ = 0;
  /// By block.
  std::vector<MemoryState> atEnd_;
  /// By header: the locations that a loop carries in phis.
  std::vector<std::vector<Cell>> carried_;
};

}  // namespace tierup::hir

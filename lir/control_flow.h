// The blocks of one graph under lowering, and the values that meet in them.
//
// A block is lowered only once an edge reaches it, so code behind a branch that folds, which is
// common in routines, costs nothing.
#pragma once

#include <functional>
#include <optional>
#include <queue>
#include <span>
#include <vector>

#include "lir/operands.h"
#include "lir/routines.h"

namespace tierup::lir {

/// A routine's result, and the block that it leaves from, which has no terminator yet.
struct Departure {
  uint32_t block;
  Operand value;
};

class ControlFlow {
 public:
  /// The graph's entry goes on from the builder's position.
  ControlFlow(Operands& operands, const PreparedGraph& prepared);

  /// Moves the builder to a block that has been reached and not yet lowered.
  std::optional<hir::BlockId> enterNextBlock();

  Operand& operator[](hir::ValueId id) { return values_[hir::index(id)]; }
  /// By ValueId.
  [[nodiscard]] std::span<const Operand> values() const { return values_; }
  /// The type of an instruction's result, or of its payload.
  [[nodiscard]] Type bitsType(hir::ValueId id) const;

  void jump(hir::BlockId from, hir::BlockId to);
  void branch(const hir::Instr& instr, Value condition);
  Operand select(hir::ValueId id, Value condition, const Operand& yes, const Operand& no);
  /// Goes on after the returns of a routine, and gives the result of its call.
  Operand join(hir::ValueId call, std::span<const Departure> returns);

 private:
  /// An instruction's result, made of the parts that its type needs at run time. `makePart` takes
  /// the part's type, and a function that gives that part of any operand.
  Operand assemble(hir::ValueId id, TypeSet type, const auto& makePart);
  Operand addPhis(uint32_t block, hir::ValueId id, TypeSet type);
  /// Adds the arguments that give phis their value.
  void feed(const Operand& phis, const Operand& value, Edge& edge);
  void reach(hir::BlockId block, uint32_t lowered);
  /// Follows an edge from the builder's position. If `mayExtend`, a successor with no other
  /// predecessor goes on in the same block.
  Edge follow(hir::BlockId from, hir::BlockId to, bool mayExtend);
  [[nodiscard]] bool callsColdHelper(hir::BlockId block) const;
  [[nodiscard]] bool leavesLoop(hir::BlockId from, hir::BlockId to) const;

  static constexpr uint32_t kUnreached = UINT32_MAX;

  Operands& operands_;
  Builder& out_;
  const PreparedGraph& prepared_;
  const hir::Graph& graph_;
  std::vector<Operand> values_;
  /// By BlockId: where each block that has been reached starts.
  std::vector<uint32_t> blocks_;
  /// The blocks still to be lowered, by their position in reverse postorder.
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> reached_;
};

}  // namespace tierup::lir

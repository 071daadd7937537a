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

#include "llvm_backend/emitter.h"
#include "llvm_backend/routines.h"

namespace tierup::backend {

/// A routine's result, and the block that it leaves from, which has no terminator yet.
struct Departure {
  llvm::BasicBlock* block;
  Operand value;
};

class ControlFlow {
 public:
  /// The graph's entry goes on from the emitter's position.
  ControlFlow(Emitter& emitter, const PreparedGraph& prepared);

  /// Moves the emitter to a block that has been reached and not yet lowered.
  std::optional<hir::BlockId> enterNextBlock();

  Operand& operator[](hir::ValueId id) { return values_[hir::index(id)]; }
  /// By ValueId.
  [[nodiscard]] std::span<const Operand> values() const { return values_; }
  /// The LLVM type of an instruction's result, or of its payload.
  llvm::Type* bitsType(hir::ValueId id);

  void jump(hir::BlockId from, hir::BlockId to);
  void branch(const hir::Instr& instr, llvm::Value* condition);
  Operand select(hir::ValueId id, llvm::Value* condition, const Operand& yes, const Operand& no);
  /// Goes on after the returns of a routine, and gives the result of its call.
  Operand join(hir::ValueId call, std::span<const Departure> returns);

 private:
  /// An instruction's result, made of the parts that its type needs at run time.
  Operand assemble(hir::ValueId id, TypeSet type,
                   llvm::function_ref<llvm::Value*(llvm::Type*)> makeBits,
                   llvm::function_ref<llvm::Value*()> makeTag);
  Operand addPhis(llvm::BasicBlock* block, hir::ValueId id, TypeSet type);
  /// Gives phis their value for the edge from the emitter's position.
  void feed(const Operand& phis, const Operand& value);
  void reach(hir::BlockId block, llvm::BasicBlock* lowered);
  /// Follows an edge from the emitter's position, and gives the block that it leads to. A successor
  /// with no other predecessor goes on in `extensible`, if there is one.
  llvm::BasicBlock* follow(hir::BlockId from, hir::BlockId to, llvm::BasicBlock* extensible);
  [[nodiscard]] bool callsColdHelper(hir::BlockId block) const;

  Emitter& emitter_;
  llvm::IRBuilder<>& ir_;
  const PreparedGraph& prepared_;
  const hir::Graph& graph_;
  std::vector<Operand> values_;
  /// By BlockId: where each block that has been reached starts.
  std::vector<llvm::BasicBlock*> blocks_;
  /// The blocks still to be lowered, by their position in reverse postorder.
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> reached_;
};

}  // namespace tierup::backend

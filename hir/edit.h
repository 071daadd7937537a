// Building and changing a graph. These keep edges, phis and result types consistent.
//
// Adding an instruction or a block invalidates references to others, but never their ids.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "hir/graph.h"

namespace tierup::hir {

/// The scale of a `branch`'s odds.
inline constexpr int64_t kBranchScale = 65536;

// Queries

/// The instruction that ends a finished block.
inline ValueId terminator(const Graph& graph, BlockId block) { return graph[block].instrs.back(); }
inline bool isRemoved(const Graph& graph, ValueId id) { return graph[id].block == kNoBlock; }
/// The phis at the start of a block.
std::span<const ValueId> phis(const Graph& graph, BlockId block);
/// Whether the graph has an instruction with one of these opcodes.
bool hasOp(const Graph& graph, std::initializer_list<Opcode> opcodes);
/// The position of `from` among the predecessors of `to`, and so among its phis' operands.
size_t predecessorIndex(const Graph& graph, BlockId from, BlockId to);
/// The model value behind the refined copies that `guard_type` and `refine` make.
inline ValueId modelValue(const Graph& graph, ValueId id) {
  while (graph[id].opcode == Opcode::GuardType || graph[id].opcode == Opcode::Refine) {
    id = graph[id].operands[0];
  }
  return id;
}

/// Calls `visit` with each operand, then with the state if there is one; by reference unless the
/// instruction is const.
template <typename InstrType, typename Visit>
void forEachUse(InstrType& instr, const Visit& visit) {
  for (auto& operand : instr.operands) {
    visit(operand);
  }
  if (instr.state != kNoValue) {
    visit(instr.state);
  }
}

// Instructions

/// Sets `rep` and `type` from the op table, the immediates and the operands. A phi takes them from
/// its operands, and is left alone if it has none.
void deriveResult(const Graph& graph, Instr& instr);
/// An instruction with its result derived, not yet in the graph.
Instr makeInstr(const Graph& graph, Opcode opcode, Immediates immediates = {},
                std::vector<ValueId> operands = {}, ValueId state = kNoValue);
/// Gives an instruction an id and a block. The caller lists it in that block.
ValueId create(Graph& graph, BlockId block, Instr instr);
ValueId append(Graph& graph, BlockId block, Instr instr);
/// Takes time linear in the block. To insert many, rebuild the block's list with `append`.
ValueId insertAt(Graph& graph, BlockId block, size_t position, Instr instr);
ValueId insertBeforeEnd(Graph& graph, BlockId block, Instr instr);
/// Adds a phi after the block's others. Operands may be filled in later.
ValueId addPhi(Graph& graph, BlockId block, Rep rep, TypeSet type,
               std::vector<ValueId> operands = {});
/// Turns an instruction into another one, keeping its id, place and uses.
void overwrite(Graph& graph, ValueId id, Instr instr);
/// Marks an instruction as removed. Its block lists it until `dropRemoved`.
void remove(Graph& graph, ValueId id);
/// Takes removed instructions out of the blocks' lists.
void dropRemoved(Graph& graph);
/// Removes and drops the instructions that `isUnwanted` picks. Returns whether there were any.
template <typename Predicate>
bool removeIf(Graph& graph, const Predicate& isUnwanted) {
  size_t count = 0;
  for (Block& block : graph.blocks) {
    count += std::erase_if(block.instrs, [&](ValueId id) {
      if (isUnwanted(id)) {
        remove(graph, id);
      }
      return isRemoved(graph, id);
    });
  }
  return count != 0;
}

/// Collects replacements of values, to rewrite all their uses in one sweep.
class Replacements {
 public:
  /// `to` may itself be replaced, before or after, but not by `from`.
  void add(ValueId from, ValueId to);
  /// What stands for this value now.
  ValueId resolve(ValueId id);
  /// Rewrites the operands and the state of one instruction.
  void applyTo(Instr& instr);
  /// Rewrites every use, removes the replaced instructions, and calls `dropRemoved`.
  void apply(Graph& graph);
  [[nodiscard]] bool empty() const { return targets_.empty(); }

 private:
  std::vector<ValueId> targets_;
};

/// Does away with a phi that always holds this value. If its type was narrower it becomes a
/// `refine`, so the caller must see that no other phi follows it.
void replacePhi(Graph& graph, ValueId phi, ValueId value, Replacements& replacements);

// Blocks and edges

BlockId addBlock(Graph& graph, double weight = 0);
/// Adds a last successor. `phiOperands` has a value for each phi of `to`, or is empty if the
/// caller fills them in.
void addEdge(Graph& graph, BlockId from, BlockId to, std::span<const ValueId> phiOperands = {});
/// Removes an edge and its phi operands. The caller fixes the terminator of `from`.
void removeEdge(Graph& graph, BlockId from, BlockId to);
/// Makes the edge lead to `newTo`, in the same position. That must not be a successor already.
void redirectEdge(Graph& graph, BlockId from, BlockId oldTo, BlockId newTo,
                  std::span<const ValueId> phiOperands = {});
/// The operand that each phi of `to` takes from `from`.
std::vector<ValueId> phiOperandsFrom(const Graph& graph, BlockId from, BlockId to);
/// The estimated runs of an edge.
double edgeWeight(const Graph& graph, BlockId from, BlockId to);
/// Puts a new block, with only a `next`, on an edge.
BlockId splitEdge(Graph& graph, BlockId from, BlockId to);
/// Moves the instructions from `position` on, and the successors, to a new block. The old block is
/// left without a terminator.
BlockId splitBlock(Graph& graph, BlockId block, size_t position);
/// Replaces a block's `branch` with a `next` to one of its successors.
void foldBranch(Graph& graph, BlockId block, BlockId kept);
/// Replaces the instructions from `position` on with one that has no successor.
void endBlockAt(Graph& graph, BlockId block, size_t position, Instr end);
/// Empties the blocks that the entry does not reach. Returns whether there were any.
bool removeUnreachableBlocks(Graph& graph);

}  // namespace tierup::hir

// Tidies the control-flow graph:
// - a branch to a block that only exits becomes a guard, and one to `unreachable` goes away;
// - edges skip blocks that do nothing;
// - a block with one predecessor, which has no other successor, joins it.
//
// Only instructions that are pure and cannot trap move above a branch. A state that moves is marked
// as conditional, so that no other exit borrows it.
#include <algorithm>
#include <span>
#include <vector>

#include "hir/analysis/order.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/passes/duplicate.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

/// The most arithmetic that moves from an exit's block to the path that does not exit.
constexpr int kMaxSpeculated = 4;

bool onlyExits(const Graph& graph, BlockId block) {
  const std::vector<ValueId>& instrs = graph[block].instrs;
  int cost = 0;
  for (const ValueId id : std::span(instrs).first(instrs.size() - 1)) {
    const Instr& instr = graph[id];
    if (instr.opcode != Opcode::Phi && instr.opcode != Opcode::Refine && !isSpeculatable(instr)) {
      return false;
    }
    const bool isFree = instr.rep == Rep::None || instr.rep == Rep::Value ||
                        instr.opcode == Opcode::Phi || isConstant(graph, id);
    cost += isFree ? 0 : 1;
  }
  const Opcode end = graph[instrs.back()].opcode;
  return end == Opcode::Unreachable || (end == Opcode::Exit && cost <= kMaxSpeculated);
}

/// Copies the exit's state to the end of `block`, and guards against the edge to `exitBlock`.
void guardAgainst(Graph& graph, BlockId block, BlockId exitBlock) {
  const size_t position = predecessorIndex(graph, block, exitBlock);
  const EdgeCondition edge = conditionOf(graph, block, exitBlock);
  ValueMap copies;
  for (const ValueId id : graph[exitBlock].instrs) {
    Instr copy = copies.substituted(graph[id]);
    if (copy.opcode == Opcode::Phi) {
      copies.set(id, graph[id].operands[position]);
    } else if (copy.opcode == Opcode::Refine) {
      copies.set(id, copy.operands[0]);
    } else if (copy.opcode == Opcode::Exit) {
      const ValueId stays =
          edge.truth
              ? insertBeforeEnd(graph, block, makeInstr(graph, Opcode::Not, {}, {edge.condition}))
              : edge.condition;
      insertBeforeEnd(graph, block,
                      makeInstr(graph, Opcode::Guard, copy.immediates, {stays}, copy.state));
    } else {
      deriveResult(graph, copy);
      if (copy.opcode == Opcode::State) {
        markConditional(copy);
      }
      copies.set(id, insertBeforeEnd(graph, block, std::move(copy)));
    }
  }
}

bool branchesToGuards(Graph& graph) {
  bool changed = false;
  for (const BlockId block : BlockOrder(graph)) {
    const std::vector<BlockId> successors = graph[block].successors;
    if (successors.size() != 2) {
      continue;
    }
    // If both only exit, the guard is for the rarer.
    const size_t rarer = imm::odds(graph[terminator(graph, block)]) * 2 < kBranchScale ? 0 : 1;
    const size_t side = onlyExits(graph, successors[rarer]) ? rarer : 1 - rarer;
    if (!onlyExits(graph, successors[side])) {
      continue;
    }
    if (graph[terminator(graph, successors[side])].opcode == Opcode::Exit) {
      guardAgainst(graph, block, successors[side]);
    }
    foldBranch(graph, block, successors[1 - side]);
    changed = true;
  }
  return changed;
}

/// Sends edges past the blocks that hold only a `next`, and phis that only the next phis use.
class EmptyBlockSkipper {
 public:
  explicit EmptyBlockSkipper(Graph& graph)
      : graph_(graph), order_(graph), uses_(graph.instrs.size()) {
    for (const BlockId block : order_) {
      for (const ValueId id : graph[block].instrs) {
        forEachUse(graph[id], [&](ValueId use) { ++uses_[index(use)]; });
      }
    }
  }

  bool run() {
    bool changed = false;
    // Backwards, so that an edge moves once however long the chain of empty blocks.
    for (size_t i = order_.blocks().size(); i-- > 1;) {
      const BlockId block = order_.blocks()[i];
      if (isSkippable(block)) {
        for (const BlockId from : std::vector(graph_[block].predecessors)) {
          changed = skip(from, block) || changed;
        }
      }
    }
    return changed;
  }

 private:
  [[nodiscard]] bool isSkippable(BlockId block) const {
    const std::span<const ValueId> own = phis(graph_, block);
    const std::vector<BlockId>& successors = graph_[block].successors;
    if (graph_[block].instrs.size() != own.size() + 1 || successors.size() != 1 ||
        successors[0] == block) {
      return false;
    }
    if (own.empty()) {
      return true;
    }
    const std::vector<ValueId> passed = phiOperandsFrom(graph_, block, successors[0]);
    return !order_.isBackEdge(block, successors[0]) && std::ranges::all_of(own, [&](ValueId phi) {
      return std::ranges::count(passed, phi) == uses_[index(phi)];
    });
  }

  bool skip(BlockId from, BlockId block) {
    const BlockId to = graph_[block].successors[0];
    const size_t position = predecessorIndex(graph_, from, block);
    std::vector<ValueId> operands = phiOperandsFrom(graph_, block, to);
    for (ValueId& operand : operands) {
      if (graph_[operand].block == block) {
        operand = graph_[operand].operands[position];
      }
    }
    if (std::ranges::count(graph_[from].successors, to) != 0) {
      if (operands != phiOperandsFrom(graph_, from, to)) {
        return false;
      }
      foldBranch(graph_, from, to);
      return true;
    }
    for (const ValueId operand : operands) {
      ++uses_[index(operand)];
    }
    redirectEdge(graph_, from, block, to, operands);
    if (graph_[block].predecessors.empty()) {
      removeEdge(graph_, block, to);
    }
    return true;
  }

  Graph& graph_;
  BlockOrder order_;
  /// Never below the true count.
  std::vector<int64_t> uses_;
};

bool joinBlocks(Graph& graph) {
  bool changed = false;
  Replacements replacements;
  for (const BlockId block : BlockOrder(graph)) {
    Block& head = graph[block];
    while (head.successors.size() == 1 && graph[head.successors[0]].predecessors.size() == 1) {
      const BlockId next = head.successors[0];
      for (const ValueId phi : phis(graph, next)) {
        replacePhi(graph, phi, graph[phi].operands[0], replacements);
      }
      remove(graph, head.instrs.back());
      head.instrs.pop_back();
      for (const ValueId id : graph[next].instrs) {
        graph[id].block = block;
        head.instrs.push_back(id);
      }
      head.successors = graph[next].successors;
      for (const BlockId successor : head.successors) {
        std::ranges::replace(graph[successor].predecessors, next, block);
      }
      graph[next] = {};
      changed = true;
    }
  }
  replacements.apply(graph);
  return changed;
}

}  // namespace

bool cleanCfg(Graph& graph, const Options& /*options*/) {
  bool changed = joinBlocks(graph);
  // Skipping comes first, to bring branches next to their exits.
  bool movedEdges = EmptyBlockSkipper(graph).run();
  movedEdges = branchesToGuards(graph) || movedEdges;
  if (movedEdges) {
    removeUnreachableBlocks(graph);
    joinBlocks(graph);
    changed = true;
  }
  return changed;
}

}  // namespace tierup::hir

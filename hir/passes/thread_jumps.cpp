// Where some predecessors of a small block decide its branch, by the constants or the types that
// they give its phis, they get their own copy of the block, without the branch.
//
// A loop's header is never copied, so reducible loops stay so. A run copies a block at most once.
#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "hir/analysis/fact.h"
#include "hir/analysis/order.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/effects.h"
#include "hir/passes/duplicate.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

constexpr int kConditionDepth = 4;

bool isWorthCopying(const Graph& graph, BlockId block, uint32_t limit) {
  uint32_t cost = 0;
  for (const ValueId id : graph[block].instrs) {
    const Instr& instr = graph[id];
    // A phi of two copies of an allocation could not be sunk as easily.
    if (entersVm(instr) || instr.opcode == Opcode::Allocate || instr.opcode == Opcode::Known) {
      return false;
    }
    const bool isFree = instr.opcode == Opcode::Phi || instr.opcode == Opcode::State ||
                        instr.opcode == Opcode::Refine || instr.opcode == Opcode::Box;
    cost += isFree ? 0 : 1;
  }
  return cost <= limit && Duplicator::canCopy(graph, block);
}

/// What is known of a value in `block` when control comes from one predecessor.
class EdgeFacts {
 public:
  EdgeFacts(const Graph& graph, BlockId from, BlockId block)
      : graph_(graph),
        block_(block),
        position_(predecessorIndex(graph, from, block)),
        edge_(conditionOf(graph, from, block)) {}

  [[nodiscard]] Fact of(ValueId id, int depth) const {
    const Instr& instr = graph_[id];
    if (instr.block == block_ && instr.opcode == Opcode::Phi) {
      return meet(atEdge(instr.operands[position_]), staticFact(instr));
    }
    if (instr.block != block_ || depth == 0) {
      return instr.block == block_ ? staticFact(instr) : atEdge(id);
    }
    return transferWith(instr, [&](ValueId operand) { return of(operand, depth - 1); });
  }

 private:
  [[nodiscard]] Fact atEdge(ValueId id) const {
    if (id == edge_.condition) {
      return Fact::ofTruth(edge_.truth);
    }
    Fact fact = staticFact(graph_[id]);
    if (edge_.condition != kNoValue) {
      const Instr& test = graph_[edge_.condition];
      if (test.opcode == Opcode::IsType &&
          modelValue(graph_, test.operands[0]) == modelValue(graph_, id)) {
        fact.type &= edge_.truth ? imm::types(test) : ~imm::types(test);
      }
    }
    return fact;
  }

  const Graph& graph_;
  BlockId block_;
  size_t position_;
  EdgeCondition edge_;
};

bool thread(Graph& graph, Duplicator& duplicator, BlockId block) {
  const ValueId condition = graph[terminator(graph, block)].operands[0];
  // The predecessors that lead to each successor.
  std::array<std::vector<BlockId>, 2> decided;
  std::array<double, 2> weights{};
  double total = 0;
  for (const BlockId from : graph[block].predecessors) {
    const double weight = edgeWeight(graph, from, block);
    total += weight;
    if (const auto known =
            EdgeFacts(graph, from, block).of(condition, kConditionDepth).constant()) {
      const size_t side = *known != 0 ? 0 : 1;
      decided.at(side).push_back(from);
      weights.at(side) += weight;
    }
  }
  const size_t side = decided[0].empty() || weights[1] > weights[0] ? 1 : 0;
  if (decided.at(side).empty()) {
    return false;
  }
  const std::vector<BlockId> successors = graph[block].successors;
  const BlockId copy =
      duplicator.copy({&block, 1}, decided.at(side), total > 0 ? weights.at(side) / total : 0);
  foldBranch(graph, copy, successors[side]);
  if (decided.at(1 - side).size() == graph[block].predecessors.size()) {
    foldBranch(graph, block, successors[1 - side]);
  }
  return true;
}

}  // namespace

bool threadJumps(Graph& graph, const Options& options) {
  const BlockOrder order(graph);
  std::vector<BlockId> candidates;
  for (const BlockId block : order) {
    const std::vector<BlockId>& predecessors = graph[block].predecessors;
    if (predecessors.size() > 1 && graph[block].successors.size() == 2 &&
        std::ranges::none_of(predecessors,
                             [&](BlockId from) { return order.isBackEdge(from, block); }) &&
        isWorthCopying(graph, block, options.threadLimit)) {
      candidates.push_back(block);
    }
  }
  Duplicator duplicator(graph);
  bool changed = false;
  for (const BlockId block : candidates) {
    changed = thread(graph, duplicator, block) || changed;
  }
  if (changed) {
    duplicator.finish();
  }
  return changed;
}

}  // namespace tierup::hir

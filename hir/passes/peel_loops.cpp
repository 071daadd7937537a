// Copies a loop's first iteration in front of it, states included. The copy dominates the loop, so
// value numbering and load forwarding then take out of the loop all that is invariant: nothing is
// speculated, and each exit keeps its own state.
//
// Only reducible innermost loops are peeled, once each, hottest first, within a budget, and only
// if there is something to gain, since the backend's time grows with the copy.
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "hir/analysis/dominators.h"
#include "hir/analysis/loops.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/effects.h"
#include "hir/passes/duplicate.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

/// A `call_vm` that runs in more than this share of the iterations dwarfs any gain.
constexpr double kHotCallShare = 0.25;
/// A loop must run at least this many iterations for each entry.
constexpr double kMinIterations = 1.25;

class Appraiser {
 public:
  explicit Appraiser(const Graph& graph)
      : graph_(graph),
        dominators_(graph),
        loops_(graph, dominators_.order()),
        isInvariant_(graph.instrs.size()) {}

  [[nodiscard]] const Loops& loops() const { return loops_; }

  /// The number of instructions to copy, or 0 if the loop should be left alone.
  uint32_t appraise(const Loop& loop) {
    if (!loop.isInnermost || !loop.isReducible) {
      return 0;
    }
    loop_ = &loop;
    uint32_t size = 0;
    ClassSet clobbered = volatileClasses(*graph_.vm);
    ClassSet stored = 0;
    double callWeight = 0;
    for (const BlockId block : loop.blocks) {
      for (const ValueId id : graph_[block].instrs) {
        const Instr& instr = graph_[id];
        (instr.opcode == Opcode::Store ? stored : clobbered) |= effectsOf(graph_, instr).writes;
        size += instr.opcode == Opcode::State ? 0 : 1;
        callWeight += entersVm(instr) ? graph_[block].weight : 0;
      }
      if (!Duplicator::canCopy(graph_, block)) {
        return 0;
      }
    }
    const bool isWorthIt = callWeight <= graph_[loop.header].weight * kHotCallShare &&
                           (hasInvariantWork(clobbered, stored) || settlesPhi());
    return isWorthIt ? size : 0;
  }

 private:
  [[nodiscard]] bool isInvariant(ValueId id) const {
    return isInvariant_[index(id)] || loops_.innermost(graph_[id].block) != loop_;
  }

  /// Whether every iteration has a guard, a load or a call that the first would make redundant.
  bool hasInvariantWork(ClassSet clobbered, ClassSet stored) {
    for (const BlockId block : loop_->blocks) {
      const bool alwaysRuns = std::ranges::all_of(
          loop_->latches, [&](BlockId latch) { return dominators_.dominates(block, latch); });
      for (const ValueId id : graph_[block].instrs) {
        const Instr& instr = graph_[id];
        if (instr.opcode == Opcode::Phi || instr.opcode == Opcode::State ||
            !std::ranges::all_of(instr.operands, [&](ValueId use) { return isInvariant(use); })) {
          continue;
        }
        const Effects effects = effectsOf(graph_, instr);
        // The backend hoists pure ops by itself.
        isInvariant_[index(id)] = effects.isPure || instr.opcode == Opcode::Refine;
        const bool isGuard = instr.opcode == Opcode::Guard || instr.opcode == Opcode::GuardType;
        // A load that only stores can change becomes a phi, or at least keeps its type.
        const ClassSet changed = instr.opcode == Opcode::Load ? clobbered : clobbered | stored;
        const bool isRead = !isInvariant(id) && effects.isRemovable &&
                            instr.opcode != Opcode::LoadSlot && (effects.reads & changed) == 0;
        if (alwaysRuns && (isGuard || isRead)) {
          return true;
        }
      }
    }
    return false;
  }

  /// Whether a phi would, after one iteration, have one leaf type or always hold a new object.
  [[nodiscard]] bool settlesPhi() const {
    return std::ranges::any_of(phis(graph_, loop_->header), [&](ValueId phi) {
      TypeSet type = 0;
      bool allocates = true;
      for (const BlockId latch : loop_->latches) {
        const ValueId operand =
            graph_[phi].operands[predecessorIndex(graph_, latch, loop_->header)];
        const Instr& next = graph_[operand];
        const Instr& payload = next.opcode == Opcode::Box ? graph_[next.operands[0]] : next;
        type |= next.type;
        allocates = allocates && (payload.opcode == Opcode::Allocate ||
                                  newBoxBehind(graph_, operand) != nullptr);
      }
      return allocates || (onlyLeaf(type) && type != graph_[phi].type && isInspected(phi));
    });
  }

  /// Whether the loop tests or unboxes a value, and does not just keep it for its states.
  [[nodiscard]] bool isInspected(ValueId value) const {
    return std::ranges::any_of(loop_->blocks, [&](BlockId block) {
      return std::ranges::any_of(graph_[block].instrs, [&](ValueId id) {
        const Instr& instr = graph_[id];
        return instr.opcode != Opcode::State && instr.opcode != Opcode::Phi &&
               std::ranges::count(instr.operands, value) != 0;
      });
    });
  }

  const Graph& graph_;
  Dominators dominators_;
  Loops loops_;
  std::vector<bool> isInvariant_;
  const Loop* loop_ = nullptr;
};

struct Candidate {
  const Loop* loop;
  uint32_t size;
};

}  // namespace

bool peelLoops(Graph& graph, const Options& options) {
  Appraiser appraiser(graph);
  std::vector<Candidate> candidates;
  for (const Loop& loop : appraiser.loops().all()) {
    if (const uint32_t size = appraiser.appraise(loop); size != 0 && size <= options.peelLimit) {
      candidates.push_back({.loop = &loop, .size = size});
    }
  }
  std::ranges::sort(candidates, {}, [&](const Candidate& candidate) {
    return std::pair(-graph[candidate.loop->header].weight, candidate.loop->header);
  });

  Duplicator duplicator(graph);
  uint32_t budget = options.peelBudget;
  for (const auto& [loop, size] : candidates) {
    const std::vector<BlockId> entries = entriesOf(graph, *loop);
    const double iterations = iterationsPerEntry(graph, *loop);
    if (size <= budget && iterations >= kMinIterations) {
      budget -= size;
      duplicator.copy(loop->blocks, entries, 1 / iterations);
    }
  }
  if (budget == options.peelBudget) {
    return false;
  }
  duplicator.finish();
  return true;
}

}  // namespace tierup::hir

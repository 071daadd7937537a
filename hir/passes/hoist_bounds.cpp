// Takes the bounds checks on an induction variable out of a counted loop.
//
//   loop: count = phi(n, count - 1), i = phi(first, i + step)
//         guard below(i + c, size)              with `size` and `step` invariant
//         if count == 0, leave
//
// The first iteration's checks are made before the loop. The counter then stops, not at 0, but
// after the last iteration whose checks would pass; if that is short of 0, the loop exits with the
// next iteration's state. So it exits only in an iteration in which a check would have failed, and
// a loop that fills a growing array runs at full speed up to each growth.
//
// The counter must be the only way out that the profile has seen. Otherwise a loop might break just
// ahead of a check that would fail, and take the new exit every time.
#include <algorithm>
#include <optional>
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

/// Below this, the set-up costs more than the checks.
constexpr double kMinIterations = 8;
constexpr int kMaxCopyDepth = 6;
constexpr auto kSpeculation = static_cast<int64_t>(ExitKind::Speculation);

struct Check {
  ValueId guard;
  ValueId index;
  ValueId size;
  /// The induction variable's.
  ValueId step;
};

class BoundsHoister {
 public:
  BoundsHoister(Graph& graph, const Dominators& dominators, const Loops& loops, const Loop& loop)
      : graph_(graph), dominators_(dominators), loops_(loops), loop_(loop) {}

  /// Whether the loop has the shape, and checks to take out.
  bool analyze() {
    if (!loop_.isInnermost || !loop_.isReducible || loop_.latches.size() != 1 ||
        graph_[loop_.header].predecessors.size() != 2 ||
        iterationsPerEntry(graph_, loop_) < kMinIterations) {
      return false;
    }
    latchPosition_ = predecessorIndex(graph_, loop_.latches[0], loop_.header);
    if (!findCounter() || !findHeaderState()) {
      return false;
    }
    for (const BlockId block : loop_.blocks) {
      for (const ValueId id : graph_[block].instrs) {
        if (graph_[id].opcode == Opcode::Guard) {
          if (imm::exitKind(graph_[id]) == ExitKind::Boundary) {
            return false;
          }
          if (dominators_.dominates(block, test_)) {
            addCheck(id);
          }
        }
      }
    }
    return !checks_.empty();
  }

  void hoist() {
    const ValueId stop = emitSetUp();
    const ValueId isLast =
        insertBeforeEnd(graph_, test_, makeInstr(graph_, Opcode::Eq, {}, {counter_, stop}));
    graph_[terminator(graph_, test_)].operands[0] = isLast;

    place_ = splitEdge(graph_, test_, graph_[test_].successors[0]);
    ValueMap next;
    for (const ValueId phi : phis(graph_, loop_.header)) {
      ValueMap tail;
      next.set(phi, copyOf(graph_[phi].operands[latchPosition_], tail, true));
    }
    const ValueId state = copyOf(state_, next);
    markConditional(graph_[state]);
    guard(emit(Opcode::Eq, {stop, integer(0)}), state);
    for (const Check& check : checks_) {
      remove(graph_, check.guard);
    }
  }

 private:
  [[nodiscard]] bool isInLoop(ValueId id) const {
    return loops_.innermost(graph_[id].block) == &loop_;
  }
  [[nodiscard]] bool isHeaderPhi(ValueId id) const {
    return graph_[id].opcode == Opcode::Phi && graph_[id].block == loop_.header;
  }

  /// The invariant that each iteration adds to a value, or kNoValue.
  [[nodiscard]] ValueId stepOf(ValueId phi) const {
    if (isHeaderPhi(phi)) {
      const Instr& next = graph_[graph_[phi].operands[latchPosition_]];
      for (size_t i = 0; i < 2 && next.opcode == Opcode::Add; ++i) {
        if (next.operands[i] == phi && !isInLoop(next.operands[1 - i])) {
          return next.operands[1 - i];
        }
      }
    }
    return kNoValue;
  }

  /// Finds the one edge out, taken when the counter is 0, with only pure ops and a poll after it.
  bool findCounter() {
    for (const BlockId block : loop_.blocks) {
      for (const BlockId to : graph_[block].successors) {
        if (!loops_.contains(loop_, to) &&
            (std::exchange(test_, block) != kNoBlock || to != graph_[block].successors[0])) {
          return false;
        }
      }
    }
    if (test_ == kNoBlock) {
      return false;
    }
    const BlockId latch = loop_.latches[0];
    const auto isHarmless = [&](ValueId id) {
      const Opcode opcode = graph_[id].opcode;
      return isSpeculatable(graph_[id]) || opcode == Opcode::Poll || opcode == Opcode::Next;
    };
    if (latch != test_ && (graph_[latch].predecessors != std::vector{test_} ||
                           !std::ranges::all_of(graph_[latch].instrs, isHarmless))) {
      return false;
    }
    const Instr& test = graph_[graph_[terminator(graph_, test_)].operands[0]];
    if (test.opcode != Opcode::Eq || literalOf(graph_, test.operands[1]) != 0) {
      return false;
    }
    counter_ = test.operands[0];
    const ValueId step = stepOf(counter_);
    return step != kNoValue && literalOf(graph_, step) == -1 &&
           std::ranges::all_of(phis(graph_, loop_.header), [&](ValueId phi) {
             return canCopy(graph_[phi].operands[latchPosition_], kMaxCopyDepth, true);
           });
  }

  /// Finds a state that resumes at the start of an iteration, and can be made from the phis.
  bool findHeaderState() {
    for (const ValueId id : graph_[loop_.header].instrs) {
      if (hasReusableState(graph_, graph_[id])) {
        state_ = graph_[id].state;
        return isInLoop(state_) && canCopy(state_, kMaxCopyDepth, false);
      }
      if (!effectsOf(graph_, graph_[id]).isRemovable) {
        break;
      }
    }
    return false;
  }

  void addCheck(ValueId guard) {
    const Instr& test = graph_[graph_[guard].operands[0]];
    if (test.opcode != Opcode::Below || isInLoop(test.operands[1])) {
      return;
    }
    // The index is the induction variable plus invariants.
    ValueId variable = test.operands[0];
    for (int terms = 0; terms < 2 && graph_[variable].opcode == Opcode::Add; ++terms) {
      const std::vector<ValueId>& sum = graph_[variable].operands;
      if (isInLoop(sum[0]) && isInLoop(sum[1])) {
        return;
      }
      variable = sum[isInLoop(sum[0]) ? 0 : 1];
    }
    if (const ValueId step = stepOf(variable); step != kNoValue) {
      checks_.push_back({guard, test.operands[0], test.operands[1], step});
    }
  }

  /// Whether a value has to be computed again: after the test only what follows it, and otherwise
  /// all that the loop computes.
  [[nodiscard]] bool needsCopy(ValueId id, bool isAfterTest) const {
    return isInLoop(id) &&
           (isAfterTest ? graph_[id].block == loop_.latches[0] && graph_[id].block != test_
                        : !isHeaderPhi(id));
  }

  [[nodiscard]] bool canCopy(ValueId id, int depth, bool isAfterTest) const {
    return !needsCopy(id, isAfterTest) ||
           (depth > 0 && isSpeculatable(graph_[id]) &&
            std::ranges::all_of(graph_[id].operands, [&](ValueId operand) {
              return canCopy(operand, depth - 1, isAfterTest);
            }));
  }

  ValueId copyOf(ValueId id, ValueMap& copies, bool isAfterTest = false) {
    if (needsCopy(id, isAfterTest) && !copies.contains(id)) {
      Instr copy = graph_[id];
      for (ValueId& operand : copy.operands) {
        operand = copyOf(operand, copies, isAfterTest);
      }
      copies.set(id, insertBeforeEnd(graph_, place_, std::move(copy)));
    }
    return copies[id];
  }

  ValueId emit(Opcode opcode, std::vector<ValueId> operands) {
    return insertBeforeEnd(graph_, place_, makeInstr(graph_, opcode, {}, std::move(operands)));
  }
  ValueId integer(int64_t value) {
    return insertBeforeEnd(graph_, place_, makeInstr(graph_, Opcode::Int, {value}));
  }
  void guard(ValueId condition, ValueId state) {
    insertBeforeEnd(graph_, place_,
                    makeInstr(graph_, Opcode::Guard, {kSpeculation}, {condition}, state));
  }

  /// Guards the first iteration, and gives the count at which to stop. `simplify` folds most of
  /// this for a constant step.
  ValueId emitSetUp() {
    place_ = splitEdge(graph_, graph_[loop_.header].predecessors[1 - latchPosition_], loop_.header);
    ValueMap first;
    for (const ValueId phi : phis(graph_, loop_.header)) {
      first.set(phi, graph_[phi].operands[1 - latchPosition_]);
    }
    const ValueId zero = integer(0);
    const ValueId one = integer(1);
    ValueId allPass = kNoValue;
    ValueId further = first[counter_];
    for (const Check& check : checks_) {
      const ValueId index = copyOf(check.index, first);
      const ValueId passes = emit(Opcode::Below, {index, check.size});
      allPass = allPass == kNoValue ? passes : emit(Opcode::Both, {allPass, passes});

      const ValueId descends = emit(Opcode::Lt, {check.step, zero});
      const ValueId above = emit(Opcode::Sub, {emit(Opcode::Sub, {check.size, one}), index});
      const ValueId room = emit(Opcode::Select, {descends, index, above});
      const ValueId stride =
          emit(Opcode::Select, {descends, emit(Opcode::Sub, {zero, check.step}), check.step});
      const ValueId divisor = emit(Opcode::Select, {emit(Opcode::Eq, {stride, zero}), one, stride});
      const ValueId fits = emit(Opcode::UnsignedDiv, {room, divisor});
      further = emit(Opcode::Select, {emit(Opcode::Below, {fits, further}), fits, further});
    }
    guard(allPass, copyOf(state_, first));
    return emit(Opcode::Sub, {first[counter_], further});
  }

  Graph& graph_;
  const Dominators& dominators_;
  const Loops& loops_;
  const Loop& loop_;
  size_t latchPosition_ = 0;
  /// The block whose branch tests the counter.
  BlockId test_ = kNoBlock;
  ValueId counter_ = kNoValue;
  ValueId state_ = kNoValue;
  std::vector<Check> checks_;
  /// Where new instructions go.
  BlockId place_ = kNoBlock;
};

}  // namespace

bool hoistBounds(Graph& graph, const Options& /*options*/) {
  const Dominators dominators(graph);
  const Loops loops(graph, dominators.order());
  bool changed = false;
  for (const Loop& loop : loops.all()) {
    if (BoundsHoister hoister(graph, dominators, loops, loop); hoister.analyze()) {
      hoister.hoist();
      changed = true;
    }
  }
  dropRemoved(graph);
  return changed;
}

}  // namespace tierup::hir

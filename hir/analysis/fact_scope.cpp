#include "hir/analysis/fact_scope.h"

#include <algorithm>
#include <span>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"

namespace tierup::hir {
namespace {

/// How many of the latest comparisons a query looks at.
constexpr size_t kOrderingWindow = 24;

}  // namespace

Fact FactScope::of(ValueId id) const {
  const Fact& own = facts_[index(id)];
  if (graph_[id].rep == Rep::Value) {
    return meet(own, facts_[index(modelValue(graph_, id))]);
  }
  const OffsetValue sum = splitOffset(graph_, id);
  if (sum.base == id) {
    return own;
  }
  const Fact both = meet(own, shifted(facts_[index(sum.base)], sum.offset));
  return both.isImpossible() ? own : both;
}

Fact FactScope::compute(ValueId id, int depth) const {
  const Instr& instr = graph_[id];
  const Fact fact = transferWith(instr, [&](ValueId operand) {
    return graph_[operand].rep == Rep::Bool ? Fact::ofTruth(decide(operand, depth)) : of(operand);
  });
  const bool isOrder =
      instr.opcode == Opcode::Lt || instr.opcode == Opcode::Le || instr.opcode == Opcode::Below;
  return isOrder && !fact.constant() ? Fact::ofTruth(decideByOrderings(instr)) : fact;
}

std::optional<bool> FactScope::decide(ValueId condition, int depth) const {
  std::optional<int64_t> known = facts_[index(condition)].constant();
  if (!known && depth > 0 && graph_[condition].opcode != Opcode::Phi) {
    known = compute(condition, depth - 1).constant();
  }
  return known ? std::optional(*known != 0) : std::nullopt;
}

void FactScope::narrow(ValueId id, const Fact& fact) {
  id = modelValue(graph_, id);
  const Fact narrowed = meet(of(id), fact);
  // Narrowing to nothing means that this place is dead, so any facts are right.
  if (narrowed.isImpossible() || narrowed == facts_[index(id)]) {
    return;
  }
  undoLog_.emplace_back(id, std::exchange(facts_[index(id)], narrowed));
  if (const OffsetValue sum = splitOffset(graph_, id); sum.base != id) {
    Fact& base = facts_[index(sum.base)];
    const Fact both = meet(base, shifted(narrowed, wrappingSub(0, sum.offset)));
    if (!both.isImpossible()) {
      undoLog_.emplace_back(sum.base, std::exchange(base, both));
    }
  }
}

void FactScope::assume(ValueId condition, bool truth) {
  forEachImplied(graph_, condition, truth, [&](ValueId id, bool holds) {
    narrow(id, Fact::ofTruth(holds));
    const Instr& test = graph_[id];
    if (test.operands.empty()) {
      return;
    }
    const ValueId left = test.operands.front();
    const ValueId right = test.operands.back();
    if (test.opcode == Opcode::IsType) {
      narrow(left, {.type = holds ? imm::types(test) : ~imm::types(test)});
    } else if (test.opcode == Opcode::Eq) {
      assumeEqual(left, right, holds);
    } else if (test.opcode == Opcode::Lt || test.opcode == Opcode::Le) {
      const int64_t gap = test.opcode == Opcode::Lt ? 1 : 0;
      assumeOrdered(holds ? Ordering{left, right, gap} : Ordering{right, left, 1 - gap});
    } else if (test.opcode == Opcode::Below && of(holds ? right : left).low >= 0) {
      // Whatever is not above a non-negative number, unsigned, is non-negative too.
      narrow(holds ? left : right, {.low = 0});
      assumeOrdered(holds ? Ordering{left, right, 1} : Ordering{right, left, 0});
    }
  });
}

void FactScope::assumeEqual(ValueId left, ValueId right, bool truth) {
  const Fact a = of(left);
  const Fact b = of(right);
  if (truth) {
    narrow(left, b);
    narrow(right, a);
  } else if (b.constant() && a.low < a.high) {
    narrow(left,
           {.low = a.low + (a.low == b.low ? 1 : 0), .high = a.high - (a.high == b.low ? 1 : 0)});
  }
}

void FactScope::assumeOrdered(const Ordering& ordering) {
  const Fact left = of(ordering.left);
  const Fact right = of(ordering.right);
  if (right.high >= kMinInt + ordering.gap && left.low <= kMaxInt - ordering.gap) {
    narrow(ordering.left, {.high = right.high - ordering.gap});
    narrow(ordering.right, {.low = left.low + ordering.gap});
  }
  if (!left.constant() && !right.constant()) {
    orderings_.push_back(ordering);
  }
}

bool FactScope::isOrdered(const Ordering& wanted) const {
  const OffsetValue left = splitOffset(graph_, wanted.left);
  const auto implies = [&](const Ordering& known) {
    if (known.right != wanted.right) {
      return false;
    }
    // The wanted left side must be enough below the known one, without having wrapped.
    const OffsetValue knownLeft = splitOffset(graph_, known.left);
    const int64_t distance = wrappingSub(knownLeft.offset, left.offset);
    return knownLeft.base == left.base && distance >= 0 && distance >= wanted.gap - known.gap &&
           of(known.left).low >= kMinInt + distance;
  };
  return std::ranges::any_of(
      std::span(orderings_).last(std::min(orderings_.size(), kOrderingWindow)), implies);
}

std::optional<bool> FactScope::decideByOrderings(const Instr& comparison) const {
  const ValueId left = comparison.operands[0];
  const ValueId right = comparison.operands[1];
  const bool isUnsigned = comparison.opcode == Opcode::Below;
  const int64_t gap = comparison.opcode == Opcode::Le ? 0 : 1;
  if ((!isUnsigned || of(left).low >= 0) && isOrdered({left, right, gap})) {
    return true;
  }
  if ((!isUnsigned || of(right).low >= 0) && isOrdered({right, left, 1 - gap})) {
    return false;
  }
  return std::nullopt;
}

void FactScope::rewind(Mark mark) {
  while (undoLog_.size() > mark.narrowings) {
    facts_[index(undoLog_.back().first)] = undoLog_.back().second;
    undoLog_.pop_back();
  }
  orderings_.resize(mark.orderings);
}

}  // namespace tierup::hir

// The facts that hold at one place, as a walk of the dominator tree learns and forgets them.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "hir/analysis/fact.h"
#include "hir/graph.h"

namespace tierup::hir {

class FactScope {
 public:
  explicit FactScope(const Graph& graph) : graph_(graph), facts_(graph.instrs.size()) {}

  /// What is known here of a value that has been defined.
  [[nodiscard]] Fact of(ValueId id) const;
  /// The outcome of a condition here, which may be known though it was not where it was computed.
  [[nodiscard]] std::optional<bool> decide(ValueId condition, int depth = 3) const;
  /// The fact of an instruction other than a phi, were it computed here.
  [[nodiscard]] Fact compute(ValueId id, int depth = 0) const;

  void define(ValueId id, const Fact& fact) { facts_[index(id)] = fact; }
  /// Adds to what is known, until `rewind`.
  void narrow(ValueId id, const Fact& fact);
  void assume(ValueId condition, bool truth);

  struct Mark {
    size_t narrowings = 0;
    size_t orderings = 0;
  };
  [[nodiscard]] Mark mark() const { return {undoLog_.size(), orderings_.size()}; }
  void rewind(Mark mark);

 private:
  /// `left + gap <= right` without wrapping, where the gap is 0 or 1.
  struct Ordering {
    ValueId left;
    ValueId right;
    int64_t gap;
  };

  void assumeEqual(ValueId left, ValueId right, bool truth);
  void assumeOrdered(const Ordering& ordering);
  [[nodiscard]] bool isOrdered(const Ordering& wanted) const;
  [[nodiscard]] std::optional<bool> decideByOrderings(const Instr& comparison) const;

  const Graph& graph_;
  std::vector<Fact> facts_;
  std::vector<std::pair<ValueId, Fact>> undoLog_;
  std::vector<Ordering> orderings_;
};

}  // namespace tierup::hir

// The hash table of value numbering.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "hir/graph.h"

namespace tierup::hir {

/// Holds one instruction out of those that are congruent.
class ValueTable {
 public:
  explicit ValueTable(const Graph& graph);

  /// The last instruction inserted that equals this one, or kNoValue.
  [[nodiscard]] ValueId find(ValueId id) const;
  void insert(ValueId id);

 private:
  struct Slot {
    uint32_t hash = 0;
    ValueId id = kNoValue;
  };

  [[nodiscard]] uint32_t hashOf(const Instr& instr) const;
  /// The slot with an equal instruction, or the free one where it belongs.
  [[nodiscard]] size_t probe(uint32_t hash, const Instr& instr) const;

  const Graph& graph_;
  std::vector<Slot> slots_;
  size_t count_ = 0;
};

}  // namespace tierup::hir

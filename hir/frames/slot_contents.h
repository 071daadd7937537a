// What the slots of the VM's stack hold in memory, as a forward dataflow.
//
// Payloads and tags are tracked apart, so a value is still found in its slot after it was unboxed,
// passed through phis and boxed again. A slot can be known to hold several names for the same bits;
// that keeps the problem monotone, so loops can be solved optimistically.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "hir/analysis/order.h"
#include "hir/graph.h"

namespace tierup::hir {

inline const StateLayout& layoutOf(const Graph& graph, ValueId state) {
  return graph.layouts[imm::layout(graph[state])];
}

/// Whether two VM values are known to fill a slot in the same way.
bool haveSameContents(const Graph& graph, ValueId first, ValueId second);

class SlotContents {
 public:
  explicit SlotContents(const Graph& graph) : graph_(&graph) {}

  [[nodiscard]] bool holds(uint32_t slot, ValueId value) const;
  /// Whether the slot has the value's tag, in a layout that stores it apart.
  [[nodiscard]] bool needsOnlyPayload(uint32_t slot, ValueId value) const;

  /// The slots that hold a value which is no constant, ascending.
  [[nodiscard]] std::vector<uint32_t> slotsHolding(ValueId value) const;

  /// Moves past an instruction. A `call_vm` is taken to write its state first.
  void pass(ValueId id);
  /// What is known at the start of `to`, if this is known at the end of `from`.
  [[nodiscard]] SlotContents along(BlockId from, BlockId to) const;
  void intersect(const SlotContents& other);

  bool operator==(const SlotContents&) const = default;

  /// A name for a payload or for a tag.
  struct Part {
    enum class Kind : uint8_t { PayloadOf, Constant, Symbol, TagOf, Leaf };
    Kind kind;
    int64_t id;

    [[nodiscard]] bool isTag() const { return kind >= Kind::TagOf; }
    auto operator<=>(const Part&) const = default;
  };

 private:
  struct Fact {
    Part part;
    uint32_t slot;

    auto operator<=>(const Fact&) const = default;
  };

  [[nodiscard]] bool holdsTag(uint32_t slot, ValueId value) const;
  [[nodiscard]] bool has(uint32_t slot, const std::optional<Part>& part) const;
  [[nodiscard]] std::vector<uint32_t> slotsWith(const std::optional<Part>& part) const;
  void add(uint32_t slot, const std::optional<Part>& part);
  void addValue(uint32_t slot, ValueId value);
  void store(uint32_t slot, ValueId value);
  void learnType(ValueId value, TypeSet type);
  void learnCondition(ValueId condition, bool outcome);

  const Graph* graph_;
  /// Ascending.
  std::vector<Fact> facts_;
};

/// The contents at the start of each reachable block, by block index.
std::vector<SlotContents> findSlotContents(const Graph& graph, const BlockOrder& order);

}  // namespace tierup::hir

#include "hir/passes/value_table.h"

#include <algorithm>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"

namespace tierup::hir {
namespace {

constexpr size_t kInitialSlots = 512;
constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;

uint64_t mix(uint64_t hash, uint64_t word) { return (hash ^ (hash >> 32U) ^ word) * kMultiplier; }

}  // namespace

ValueTable::ValueTable(const Graph& graph) : graph_(graph), slots_(kInitialSlots) {}

uint32_t ValueTable::hashOf(const Instr& instr) const {
  uint64_t hash = mix(0, static_cast<uint64_t>(instr.opcode));
  for (const int64_t immediate : instr.immediates) {
    hash = mix(hash, static_cast<uint64_t>(immediate));
  }
  if (isCommutative(instr.opcode)) {
    const auto [low, high] = std::minmax(instr.operands[0], instr.operands[1]);
    hash = mix(mix(hash, index(low)), index(high));
  } else {
    for (const ValueId operand : decidingOperands(graph_, instr)) {
      hash = mix(hash, index(modelValue(graph_, operand)));
    }
  }
  return static_cast<uint32_t>(hash >> 32U);
}

size_t ValueTable::probe(uint32_t hash, const Instr& instr) const {
  const size_t mask = slots_.size() - 1;
  size_t position = hash & mask;
  while (slots_[position].id != kNoValue &&
         (slots_[position].hash != hash ||
          !areCongruent(graph_, graph_[slots_[position].id], instr))) {
    position = (position + 1) & mask;
  }
  return position;
}

ValueId ValueTable::find(ValueId id) const {
  return slots_[probe(hashOf(graph_[id]), graph_[id])].id;
}

void ValueTable::insert(ValueId id) {
  if (count_ * 2 >= slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 4))) {
      if (slot.id != kNoValue) {
        slots_[probe(slot.hash, graph_[slot.id])] = slot;
      }
    }
  }
  const uint32_t hash = hashOf(graph_[id]);
  Slot& slot = slots_[probe(hash, graph_[id])];
  count_ += slot.id == kNoValue ? 1 : 0;
  slot = {.hash = hash, .id = id};
}

}  // namespace tierup::hir

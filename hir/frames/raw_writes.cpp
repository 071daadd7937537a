#include "hir/frames/raw_writes.h"

#include <algorithm>

#include "hir/effects.h"

namespace tierup::hir {
namespace {

constexpr SlotRange kAnySlot{0, UINT32_MAX, false};
/// How many sums and differences an address is followed through.
constexpr int kAddressDepth = 4;

bool pointsIntoStack(const Graph& graph, ValueId address, int depth = kAddressDepth) {
  const Instr& instr = graph[address];
  if (depth > 0 && (instr.opcode == Opcode::Add || instr.opcode == Opcode::Sub)) {
    return std::ranges::any_of(
        instr.operands, [&](ValueId term) { return pointsIntoStack(graph, term, depth - 1); });
  }
  return instr.opcode == Opcode::SlotAddress;
}

}  // namespace

SlotRange storedSlots(const Graph& graph, const Immediates& immediates, ValueId address) {
  if (graph[address].opcode != Opcode::SlotAddress) {
    return pointsIntoStack(graph, address) ? kAnySlot : SlotRange{};
  }
  const int64_t size = graph.vm->slot.size;
  const int64_t start = (graph[address].immediates[0] * size) + immediates[2];
  const bool isValue = static_cast<Width>(immediates[0]) == Width::Value;
  // A narrow store is taken for a whole word.
  const int64_t end = start + (isValue ? size : int64_t{sizeof(int64_t)});
  const auto slotAt = [&](int64_t byte) {
    return static_cast<uint32_t>(std::clamp<int64_t>(byte / size, 0, UINT32_MAX));
  };
  return {slotAt(start), slotAt(end + size - 1)};
}

SlotRange overwrittenSlots(const Graph& graph, const Instr& instr) {
  const auto isSlotAddress = [&](ValueId operand) { return pointsIntoStack(graph, operand); };
  switch (instr.opcode) {
    case Opcode::Store:
      return storedSlots(graph, instr.immediates, instr.operands[0]);
    case Opcode::Call:
      return !effectsOf(graph, instr).isRemovable &&
                     std::ranges::any_of(instr.operands, isSlotAddress)
                 ? kAnySlot
                 : SlotRange{};
    case Opcode::CallVm:
      return {static_cast<uint32_t>(instr.immediates[1]),
              static_cast<uint32_t>(instr.immediates[2])};
    default:
      return {};
  }
}

}  // namespace tierup::hir

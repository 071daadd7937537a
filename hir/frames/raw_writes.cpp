#include "hir/frames/raw_writes.h"

#include <algorithm>
#include <span>

#include "hir/effects.h"

namespace tierup::hir {
namespace {

/// How many sums and differences an address is followed through.
constexpr int kAddressDepth = 4;

/// The lowest slot that one of these may be the address of, or UINT32_MAX.
uint32_t lowestSlot(const Graph& graph, std::span<const ValueId> addresses,
                    int depth = kAddressDepth) {
  uint32_t lowest = UINT32_MAX;
  for (const ValueId address : addresses) {
    const Instr& instr = graph[address];
    if (instr.opcode == Opcode::SlotAddress) {
      lowest = std::min(lowest, imm::slot(instr));
    } else if (depth > 0 && (instr.opcode == Opcode::Add || instr.opcode == Opcode::Sub) &&
               lowestSlot(graph, instr.operands, depth - 1) != UINT32_MAX) {
      lowest = 0;
    }
  }
  return lowest;
}

}  // namespace

SlotRange storedSlots(const Graph& graph, const Immediates& immediates, ValueId address) {
  if (graph[address].opcode != Opcode::SlotAddress) {
    return {lowestSlot(graph, {&address, 1}), UINT32_MAX, false};
  }
  const int64_t size = slotSize(graph.vm->layout);
  const OpHead store{Opcode::Store, immediates};
  const int64_t start = (imm::slot(graph[address]) * size) + imm::displacement(store);
  const bool isValue = imm::width(store) == Width::Value;
  // A narrow store is taken for a whole word.
  const int64_t end = start + (isValue ? size : int64_t{sizeof(int64_t)});
  const auto slotAt = [&](int64_t byte) {
    return static_cast<uint32_t>(std::clamp<int64_t>(byte / size, 0, UINT32_MAX));
  };
  return {slotAt(start), slotAt(end + size - 1)};
}

SlotRange overwrittenSlots(const Graph& graph, const Instr& instr) {
  switch (instr.opcode) {
    case Opcode::Store:
      return storedSlots(graph, instr.immediates, instr.operands[0]);
    case Opcode::Call:
      return effectsOf(graph, instr).isRemovable
                 ? SlotRange{}
                 : SlotRange{lowestSlot(graph, instr.operands), UINT32_MAX, false};
    case Opcode::CallVm:
      return {imm::firstOverwritten(instr), imm::endOverwritten(instr)};
    case Opcode::FrameLeft:
      return {imm::firstOverwritten(instr), UINT32_MAX};
    case Opcode::PopFrame:
      return {graph.layouts[imm::layout(graph[instr.state])].frames.back().base, UINT32_MAX, false};
    default:
      return {};
  }
}

}  // namespace tierup::hir

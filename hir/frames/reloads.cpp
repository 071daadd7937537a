#include "hir/frames/reloads.h"

#include <algorithm>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"

namespace tierup::hir {

Reloads::Reloads(Graph& graph, const SlotContents& contents)
    : graph_(graph),
      contents_(contents),
      isOn_(graph.vm->allowsReloads && !graph.vm->referenceCounts &&
            std::holds_alternative<TaggedSlot>(graph.vm->layout)),
      positions_(graph.blocks.size()),
      numbers_(graph.instrs.size()) {}

void Reloads::enter(BlockId block) {
  Position start{.lastCall = block == kEntryBlock ? 0 : UINT32_MAX};
  for (const BlockId from : graph_[block].predecessors) {
    // A back edge's is still 0, so a loop keeps its invariants in registers.
    start.lastCall = std::min(start.lastCall, positions_[index(from)].lastCall);
    start.isUnguarded = start.isUnguarded || positions_[index(from)].isUnguarded;
  }
  positions_[index(block)] = start;
  block_ = block;
}

void Reloads::pass(ValueId id) {
  const Instr& instr = graph_[id];
  Position& position = positions_[index(block_)];
  numbers_[index(id)] = ++count_;
  if (instr.opcode == Opcode::CallVm) {
    position = {.lastCall = count_, .isUnguarded = true};
  } else if (instr.opcode == Opcode::Guard && imm::exitKind(instr) == ExitKind::Interrupt) {
    position.isUnguarded = false;
  }
}

void Reloads::finish() {
  for (const Use& use : uses_) {
    graph_[use.user].operands[use.position] = use.value;
  }
}

void Reloads::reloadOperands(ValueId id) {
  using enum Opcode;
  const Opcode opcode = graph_[id].opcode;
  // These make no code here.
  if (!isOn_ || opcode == Phi || opcode == State || opcode == Virtual || opcode == Box ||
      opcode == Rebox || opcode == Refine) {
    return;
  }
  for (size_t position = 0; position < graph_[id].operands.size(); ++position) {
    const ValueId value = graph_[id].operands[position];
    if ((opcode == Store && graph_[value].rep == Rep::Value) || outlivesCall(value)) {
      if (const std::vector<uint32_t> slots = sourcesForStore(value); !slots.empty()) {
        uses_.push_back({id, position, load(value, slots[0])});
      }
    }
  }
}

std::vector<uint32_t> Reloads::sourcesForStore(ValueId value) const {
  // If a loaded value is only stored, its first load goes.
  const bool isLoaded = graph_[payloadSource(graph_, value)].opcode == Opcode::LoadSlot;
  return isLoaded || outlivesCall(value) ? slotsHolding(value) : std::vector<uint32_t>();
}

std::optional<uint32_t> Reloads::sourceForExit(ValueId state, ValueId value) const {
  return firstUnchanged(state, slotsHolding(value));
}

std::optional<uint32_t> Reloads::firstUnchanged(ValueId state,
                                                const std::vector<uint32_t>& slots) const {
  const std::vector<uint32_t>& listed = layoutOf(graph_, state).slots;
  for (const uint32_t slot : slots) {
    const auto place = std::ranges::lower_bound(listed, slot);
    if (place == listed.end() || *place != slot ||
        contents_.holds(slot, graph_[state].operands[place - listed.begin()])) {
      return slot;
    }
  }
  return std::nullopt;
}

ValueId Reloads::load(ValueId value, uint32_t slot) {
  const auto emit = [&](Opcode opcode, int64_t immediate, std::vector<ValueId> operands = {}) {
    return append(graph_, block_, makeInstr(graph_, opcode, {immediate}, std::move(operands)));
  };
  const ValueId loaded = emit(Opcode::LoadSlot, slot);
  if (const Rep rep = graph_[value].rep; rep != Rep::Value) {
    return emit(Opcode::Unbox, static_cast<int64_t>(rep), {loaded});
  }
  const TypeSet type = graph_[value].type;
  return type == graph_[loaded].type ? loaded
                                     : emit(Opcode::Refine, static_cast<int64_t>(type), {loaded});
}

std::vector<uint32_t> Reloads::slotsHolding(ValueId value) const {
  return isOn_ && !positions_[index(block_)].isUnguarded ? contents_.slotsHolding(value)
                                                         : std::vector<uint32_t>();
}

bool Reloads::outlivesCall(ValueId value) const {
  return numbers_[index(payloadSource(graph_, value))] < positions_[index(block_)].lastCall;
}

}  // namespace tierup::hir

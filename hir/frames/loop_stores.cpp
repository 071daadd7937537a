// A store is safe only if nothing relies on what the slot held, and a state that leaves a slot out
// may mean "dead" or "in memory". The proof is the loop's `poll`: its state lists the slots that
// are live at the header, and there the builder stops relying on their memory.
#include "hir/frames/loop_stores.h"

#include <algorithm>
#include <cstddef>
#include <vector>

#include "hir/analysis/loops.h"
#include "hir/analysis/order.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/frames/raw_writes.h"
#include "hir/frames/slot_contents.h"

namespace tierup::hir {
namespace {

struct Store {
  uint32_t slot;
  ValueId value;
};

/// The first instruction of the loop with this opcode, or kNoValue.
ValueId findIn(const Graph& graph, const Loop& loop, Opcode opcode) {
  for (const BlockId block : loop.blocks) {
    for (const ValueId id : graph[block].instrs) {
      if (graph[id].opcode == opcode) {
        return id;
      }
    }
  }
  return kNoValue;
}

/// Whether the instruction shows that the slot is not always live with this value.
bool disturbs(const Graph& graph, const Instr& instr, const Store& store) {
  if (instr.state == kNoValue) {
    return instr.opcode == Opcode::LoadSlot && imm::slot(instr) == store.slot;
  }
  const std::vector<uint32_t>& slots = layoutOf(graph, instr.state).slots;
  const auto listed = std::ranges::lower_bound(slots, store.slot);
  if (listed == slots.end() || *listed != store.slot) {
    return instr.opcode == Opcode::Poll || instr.opcode == Opcode::CallVm;
  }
  const ValueId value = graph[instr.state].operands[static_cast<size_t>(listed - slots.begin())];
  return !haveSameContents(graph, value, store.value);
}

class LoopStores {
 public:
  explicit LoopStores(Graph& graph) : graph_(graph), loops_(graph, BlockOrder(graph)) {}

  void run() {
    std::vector<bool> callsVm;
    for (const Loop& loop : loops_.all()) {
      callsVm.push_back(findIn(graph_, loop, Opcode::CallVm) != kNoValue);
      if (loop.isReducible && (loop.parent == kNoLoop || callsVm[loop.parent])) {
        storeBefore(loop, steadySlots(loop));
      }
    }
  }

 private:
  [[nodiscard]] bool isOutside(const Loop& loop, ValueId id) const {
    return !loops_.contains(loop, graph_[id].block);
  }

  /// Whether `copyOut` can give the value before the loop.
  [[nodiscard]] bool isAvailable(const Loop& loop, ValueId value) const {
    const Instr& instr = graph_[value];
    if (graph_[payloadSource(graph_, value)].opcode == Opcode::Virtual) {
      return false;
    }
    return isOutside(loop, value) || isConstant(graph_, value) ||
           (instr.opcode == Opcode::Box && isOutside(loop, instr.operands[0]));
  }

  ValueId copyOut(const Loop& loop, ValueId value, BlockId block) {
    if (isOutside(loop, value)) {
      return value;
    }
    Instr copy = graph_[value];
    for (ValueId& operand : copy.operands) {
      operand = copyOut(loop, operand, block);
    }
    return insertBeforeEnd(graph_, block, copy);
  }

  [[nodiscard]] std::vector<Store> steadySlots(const Loop& loop) const {
    std::vector<Store> stores;
    const ValueId poll = findIn(graph_, loop, Opcode::Poll);
    if (poll == kNoValue) {
      return stores;
    }
    const ValueId state = graph_[poll].state;
    for (size_t i = 0; i < layoutOf(graph_, state).stackSlots(); ++i) {
      ValueId value = graph_[state].operands[i];
      value = isOutside(loop, value) ? value : modelValue(graph_, value);
      if (isAvailable(loop, value)) {
        stores.push_back({layoutOf(graph_, state).slots[i], value});
      }
    }
    for (const BlockId block : loop.blocks) {
      for (const ValueId id : graph_[block].instrs) {
        const SlotRange overwritten = overwrittenSlots(graph_, graph_[id]);
        std::erase_if(stores, [&](const Store& store) {
          return overwritten.contains(store.slot) || disturbs(graph_, graph_[id], store);
        });
      }
    }
    return stores;
  }

  void storeBefore(const Loop& loop, const std::vector<Store>& stores) {
    const std::vector<BlockId> predecessors = graph_[loop.header].predecessors;
    for (BlockId block : predecessors) {
      if (stores.empty() || std::ranges::count(loop.latches, block) != 0) {
        continue;
      }
      if (graph_[block].successors.size() > 1) {
        block = splitEdge(graph_, block, loop.header);
      }
      for (const Store& store : stores) {
        const ValueId value = copyOut(loop, store.value, block);
        insertBeforeEnd(graph_, block, makeInstr(graph_, Opcode::StoreSlot, {store.slot}, {value}));
      }
    }
  }

  Graph& graph_;
  const Loops loops_;
};

}  // namespace

void storeBeforeLoops(Graph& graph) { LoopStores(graph).run(); }

}  // namespace tierup::hir

#include "hir/lower_frames.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hir/analysis/order.h"
#include "hir/edit.h"
#include "hir/frames/loop_stores.h"
#include "hir/frames/pushed_frames.h"
#include "hir/frames/reloads.h"
#include "hir/frames/slot_contents.h"

namespace tierup::hir {
namespace {

/// Rebuilds each block's list, while following what memory holds.
class Lowering {
 public:
  explicit Lowering(Graph& graph)
      : graph_(graph), protocol_(graph.vm->frames), contents_(graph), reloads_(graph, contents_) {}

  void run() {
    const BlockOrder order(graph_);
    const std::vector<SlotContents> atStart = findSlotContents(graph_, order);
    const std::vector<PushedFrames> pushedAtStart = findPushedFrames(graph_, order);
    for (const BlockId block : order) {
      block_ = block;
      pushed_ = pushedAtStart[index(block)];
      contents_ = atStart[index(block)];
      reloads_.enter(block);
      for (const ValueId id : std::exchange(graph_[block].instrs, {})) {
        lower(id);
      }
    }
    reloads_.finish();
    for (const BlockId block : order) {
      placeStates(block);
    }
  }

 private:
  ValueId emit(Opcode opcode, Immediates immediates = {}, std::vector<ValueId> operands = {}) {
    return append(graph_, block_, makeInstr(graph_, opcode, immediates, std::move(operands)));
  }

  void lower(ValueId id) {
    const Opcode opcode = graph_[id].opcode;
    const ValueId state = graph_[id].state;
    const bool stays =
        opcode != Opcode::StoreSlot && opcode != Opcode::PopFrame && opcode != Opcode::FrameLeft;
    ValueId newState = kNoValue;
    if (opcode == Opcode::StoreSlot) {
      storeSlot(imm::slot(graph_[id]), graph_[id].operands[0], graph_[id].operands[0]);
    } else if (opcode == Opcode::PopFrame) {
      popFrame(state);
    } else if (opcode == Opcode::CallVm) {
      lowerCall(id);
    } else if (stays) {
      newState = state == kNoValue ? kNoValue : narrowed(state);
      reloads_.reloadOperands(id);
      graph_[block_].instrs.push_back(id);
    }
    reloads_.pass(id);
    contents_.pass(id);
    pushed_.pass(graph_, graph_[id]);
    graph_[id].state = newState;
    if (!stays) {
      remove(graph_, id);
    }
  }

  /// `stored` is the value, or a reload of it.
  void storeSlot(uint32_t slot, ValueId value, ValueId stored) {
    if (!contents_.holds(slot, value)) {
      emit(Opcode::StoreSlot, {slot, contents_.needsOnlyPayload(slot, value) ? 1 : 0}, {stored});
    }
  }

  void storeSlots(ValueId state) {
    const StateLayout& layout = layoutOf(graph_, state);
    const std::vector<ValueId> values = graph_[state].operands;
    std::vector<ValueId> stored = values;
    std::vector<std::optional<uint32_t>> sources(layout.stackSlots());
    for (size_t i = 0; i < sources.size(); ++i) {
      if (!contents_.holds(layout.slots[i], values[i])) {
        const std::vector<uint32_t> slots = reloads_.sourcesForStore(values[i]);
        sources[i] = reloads_.firstUnchanged(state, slots);
        // A slot that is about to change is read before any store.
        stored[i] = sources[i] || slots.empty() ? values[i] : reloads_.load(values[i], slots[0]);
      }
    }
    for (size_t i = 0; const std::optional<uint32_t>& source : sources) {
      storeSlot(layout.slots[i], values[i], source ? reloads_.load(values[i], *source) : stored[i]);
      ++i;
    }
  }

  void lowerCall(ValueId call) {
    const ValueId state = graph_[call].state;
    const StateLayout& layout = layoutOf(graph_, state);
    const size_t stackSlots = layout.stackSlots();
    storeSlots(state);
    // `link` is told the offset.
    if (imm::helper(graph_[call]) != protocol_.link || layout.frames.size() > 1) {
      const auto operands = graph_[state].operands.begin();
      writeFrames(layout.frames, {operands + stackSlots, operands + layout.slots.size()});
    }
    graph_[block_].instrs.push_back(call);
    if (layout.frames.size() > 1 && !protocol_.popFrame) {
      std::vector arguments{emit(Opcode::Context), emit(Opcode::Frame)};
      if (graph_.vm->helpers[protocol_.restoreFrame].parameters.size() > arguments.size()) {
        arguments.push_back(emit(Opcode::Int, {sumOfWords(layout.frames)}));
      }
      emit(Opcode::Call, {protocol_.restoreFrame}, std::move(arguments));
    }
  }

  /// The callers of a frame that is still pushed have their positions already.
  void writeFrames(const std::vector<FrameLayout>& frames, const std::vector<ValueId>& closures) {
    const size_t first = std::min(pushed_.least, frames.size() - 1);
    ValueId frame =
        first == 0 ? emit(Opcode::Frame) : emit(Opcode::SlotAddress, {frames[first].base});
    for (size_t depth = first; depth < frames.size(); ++depth) {
      const FrameLayout& layout = frames[depth];
      if (depth != first) {
        frame = pushFrame(frame, layout, depth <= closures.size() ? closures[depth - 1] : kNoValue);
      }
      emit(Opcode::Call, {protocol_.savePosition},
           {frame, emit(Opcode::Word, {graph_.functions[layout.function].position}),
            emit(Opcode::Int, {layout.offset})});
    }
  }

  /// Gives the new frame.
  ValueId pushFrame(ValueId caller, const FrameLayout& layout, ValueId closure) {
    const ValueId context = emit(Opcode::Context);
    const ValueId slots = emit(Opcode::SlotAddress, {layout.base});
    std::vector arguments{context, caller, slots,
                          emit(Opcode::Int, {graph_.functions[layout.function].frameSize}),
                          emit(Opcode::Int, {layout.word})};
    if (closure != kNoValue) {
      arguments.push_back(closure);
    }
    const ValueId result = emit(Opcode::Call, {protocol_.pushFrame}, std::move(arguments));
    return protocol_.popFrame ? slots : result;
  }

  void popFrame(ValueId state) {
    const ValueId isPopped =
        emit(Opcode::Call, {*protocol_.popFrame},
             {emit(Opcode::Context),
              emit(Opcode::SlotAddress, {layoutOf(graph_, state).frames.back().base})});
    append(graph_, block_,
           makeInstr(graph_, Opcode::Guard, {static_cast<int64_t>(ExitKind::Speculation)},
                     {isPopped}, narrowed(state)));
  }

  /// The state without the slots that memory holds here. Exits that agree share it.
  ValueId narrowed(ValueId state) {
    StateLayout layout{.frames = layoutOf(graph_, state).frames};
    std::vector<ValueId> operands;
    const std::vector<uint32_t>& slots = layoutOf(graph_, state).slots;
    for (size_t i = 0; i < graph_[state].operands.size(); ++i) {
      const ValueId value = graph_[state].operands[i];
      if (i >= slots.size()) {
        operands.push_back(value);
      } else if (contents_.holds(slots[i], value)) {
        continue;
      } else if (const std::optional<uint32_t> source = reloads_.sourceForExit(state, value);
                 source && slots[i] < blob::kClosureSlots) {
        layout.copies.push_back({slots[i], *source});
      } else {
        layout.slots.push_back(slots[i]);
        operands.push_back(value);
      }
    }
    std::vector<ValueId>& variants = variants_[state];
    if (variants.empty() || layoutOf(graph_, variants.back()) != layout) {
      graph_.layouts.push_back(std::move(layout));
      variants.push_back(create(
          graph_, graph_[state].block,
          makeInstr(graph_, Opcode::State, {std::ssize(graph_.layouts) - 1}, std::move(operands))));
    }
    return variants.back();
  }

  /// Each state gives way to its narrowed variants, which so dominate their exits.
  void placeStates(BlockId block) {
    std::vector<ValueId>& instrs = graph_[block].instrs;
    for (const ValueId id : std::exchange(instrs, {})) {
      if (graph_[id].opcode == Opcode::State) {
        instrs.insert(instrs.end(), variants_[id].begin(), variants_[id].end());
        remove(graph_, id);
      } else {
        instrs.push_back(id);
      }
    }
  }

  Graph& graph_;
  const FrameProtocol& protocol_;
  BlockId block_ = kNoBlock;
  SlotContents contents_;
  Reloads reloads_;
  PushedFrames pushed_;
  std::unordered_map<ValueId, std::vector<ValueId>> variants_;
};

}  // namespace

void lowerFrames(Graph& graph) {
  storeBeforeLoops(graph);
  Lowering(graph).run();
}

}  // namespace tierup::hir

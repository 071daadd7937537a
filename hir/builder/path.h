// One path through the code being built: an open block, and the VM's frame at its end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "hir/builder/slot_map.h"
#include "hir/edit.h"
#include "hir/graph.h"
#include "regions/region.h"

namespace tierup::hir {

/// The frame that an instance runs in.
struct Activation {
  const FunctionShape* shape = nullptr;
  /// Its offset is unused.
  FrameLayout frame;
  /// How many hidden values lie below its base.
  uint32_t hidden = 0;
  /// Outermost first, with their live slots as of each call. The hidden values count as such slots.
  std::vector<FrameLayout> callers;
  SlotMap callerSlots;
  /// One for each inlined frame, outermost first, if the VM's frames have closures.
  std::vector<ValueId> closures;

  [[nodiscard]] bool lacksWordBits(int64_t bits) const {
    const auto lacks = [&](const FrameLayout& each) { return (each.word & bits) == 0; };
    return lacks(frame) && std::ranges::all_of(callers, lacks);
  }
  [[nodiscard]] const Point& pointAt(uint32_t offset) const;
  [[nodiscard]] bool isLive(const Point& point, uint32_t slot) const;
};

/// The phis of a loop header, which each edge to it gives an operand.
struct LoopHeader {
  BlockId block = kNoBlock;
  SlotMap slots;
  SlotMap variables;
};

/// Once a path is closed, whatever would add to it does nothing and gives kNoValue.
class Path {
 public:
  /// All slots are in memory.
  Path(Graph& graph, BlockId block, const Activation& activation)
      : graph_(&graph), block_(block), activation_(&activation) {}

  [[nodiscard]] bool isOpen() const { return block_ != kNoBlock; }
  [[nodiscard]] const Activation& activation() const { return *activation_; }

  // Instructions

  /// Any op of HIR but those below. One that exits gets the state at the last `at`.
  ValueId emit(Opcode opcode, Immediates immediates = {}, std::vector<ValueId> operands = {});
  void guard(ExitKind kind, ValueId condition);
  /// `guard_type` or `refine`. The slots that held the value hold the result.
  ValueId narrow(Opcode opcode, TypeSet type, ValueId value);
  void exit(ExitKind kind) { emit(Opcode::Exit, {static_cast<int64_t>(kind)}); }
  ValueId missing() { return emit(Opcode::Singleton, {graph_->vm->missingType}); }
  /// Overwrites the locals from `first` up to `end`.
  ValueId callVm(int64_t helper, uint32_t first, uint32_t end, std::vector<ValueId> arguments);
  void store(Immediates immediates, ValueId address, ValueId value);

  // The frame

  void moveTo(uint32_t offset);
  ValueId get(uint32_t local);
  void set(uint32_t local, ValueId value) { slots_.bind({slotOf(local), value}); }
  void push(ValueId value) { set(activation_->shape->locals + depth_++, value); }
  ValueId pop() { return get(activation_->shape->locals + --depth_); }
  [[nodiscard]] uint32_t slotOf(uint32_t local) const { return activation_->frame.base + local; }
  [[nodiscard]] ValueId read(uint32_t variable) const;
  void write(uint32_t variable, ValueId value) { variables_.bind({variable, value}); }
  void dropVariables() { variables_ = {}; }

  // Inlining

  /// The frame of a call from here, but for its function.
  [[nodiscard]] Activation calleeFrame(uint32_t baseLocal, int64_t word) const;
  /// Goes on in a frame whose locals are in place. `moveTo` must follow.
  void enter(const Activation& callee);
  /// Moves the frame that was just entered, so that these are its only hidden values.
  void hideBelow(Activation& callee, std::span<const ValueId> values, uint32_t entryOffset);
  ValueId getHidden(uint32_t position);
  /// Goes on in the caller, which `suspended` is as of the call. Its locals from `firstInMemory`,
  /// and from the callee's, are in memory.
  void resume(const Path& suspended, uint32_t firstInMemory);
  /// The same, after the VM has popped this frame and written its results.
  void leave(const Path& suspended, uint32_t firstResult);

  // Control, in joins.cpp

  /// Moves the path out, leaving this one closed.
  Path split() { return std::exchange(*this, Path(*graph_, kNoBlock, *activation_)); }
  /// Splits off the side where the condition holds. Either side may be closed.
  Path fork(ValueId condition, int64_t odds);
  /// At least one open path, all in the same frame.
  static Path join(std::vector<Path> paths);
  /// Ends the path with an edge to a loop header.
  void closeInto(const LoopHeader& header);
  /// The path that starts at a loop header.
  static Path from(Graph& graph, const LoopHeader& header, const Activation& activation);

 private:
  /// The last `at`.
  struct Boundary {
    const Point* point = nullptr;
    SlotMap slots;
    /// Made by the first exit that needs it.
    ValueId exitState = kNoValue;
  };

  /// A state lists the slots that memory already holds only where that does no harm, and tells
  /// frame lowering that they are live.
  enum class Listed : uint8_t { Unwritten, All };

  [[nodiscard]] const Boundary& boundary() const;
  [[nodiscard]] bool isLive(uint32_t slot) const {
    return at_.point != nullptr && activation_->isLive(*at_.point, slot);
  }
  void restartBoundary(const Point* point);
  ValueId makeState(Listed listed);
  ValueId load(uint32_t slot) { return emit(Opcode::LoadSlot, {slot}); }
  ValueId placeholder(Rep rep);
  void jump(BlockId target, std::span<const ValueId> phiOperands = {});
  template <typename MapOf>
  SlotMap joinSlots(std::vector<Path>& paths, const MapOf& mapOf);
  ValueId joinValues(std::vector<ValueId> values);

  Graph* graph_;
  BlockId block_;
  const Activation* activation_;
  SlotMap slots_;
  SlotMap variables_;
  uint32_t depth_ = 0;
  /// Its point is null where paths from different `at`s have joined.
  Boundary at_;
  /// A `call_vm` in this frame has written the callers' slots.
  bool callersAreWritten_ = false;
};

}  // namespace tierup::hir

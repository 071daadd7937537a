// Takes a value from a slot that holds it, so that nothing else need keep it.
//
// A call into the VM leaves the live values in their slots. Without this, a backend would also save
// each in the native frame, for a later use or for an exit:
//
//   v0 = load_slot 1
//   call_vm ...                     call_vm ...
//   guard interrupt ...             guard interrupt ...
//   guard ... [5: v0]         →     guard ... [] copy 5: 1
//                                   v1 = load_slot 1
//   store_slot 5 v0                 store_slot 5 v1
//
// A store through a loaded pointer could change a slot unseen, so a VM must allow this. It is off
// for one that counts references, where a slot also says whether it owns its value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "hir/frames/slot_contents.h"
#include "hir/graph.h"

namespace tierup::hir {

/// Follows frame lowering through the blocks in their order, and appends to the current one.
class Reloads {
 public:
  /// `contents` is what memory holds as the walk goes on.
  Reloads(Graph& graph, const SlotContents& contents);

  void enter(BlockId block);
  void pass(ValueId id);
  /// Replaces the operands. Until then they stay, since the facts about slots name them.
  void finish();

  /// For an instruction that is about to be appended.
  void reloadOperands(ValueId id);
  /// The slots that a value is better stored from than from a register.
  [[nodiscard]] std::vector<uint32_t> sourcesForStore(ValueId value) const;
  /// A slot that an exit can copy one of its state's values from.
  [[nodiscard]] std::optional<uint32_t> sourceForExit(ValueId state, ValueId value) const;
  /// The first of the slots that writing the state leaves as it is.
  [[nodiscard]] std::optional<uint32_t> firstUnchanged(ValueId state,
                                                       const std::vector<uint32_t>& slots) const;
  /// The same value again.
  ValueId load(ValueId value, uint32_t slot);

 private:
  struct Position {
    /// Every path has a `call_vm` with at least this number, and no loop header after it.
    uint32_t lastCall = 0;
    /// From a `call_vm` to its guard, the slots may have moved or changed.
    bool isUnguarded = false;
  };

  struct Use {
    ValueId user;
    size_t position;
    ValueId value;
  };

  [[nodiscard]] std::vector<uint32_t> slotsHolding(ValueId value) const;
  [[nodiscard]] bool outlivesCall(ValueId value) const;

  Graph& graph_;
  const SlotContents& contents_;
  bool isOn_;
  BlockId block_ = kNoBlock;
  /// By block: at its end, or as far as the walk has got.
  std::vector<Position> positions_;
  /// By instruction, in the order of the walk.
  std::vector<uint32_t> numbers_;
  uint32_t count_ = 0;
  std::vector<Use> uses_;
};

}  // namespace tierup::hir

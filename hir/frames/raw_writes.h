// The slots that a body writes behind the builder's back, through `slot_address`.
#pragma once

#include <cstdint>

#include "hir/edit.h"
#include "hir/graph.h"

namespace tierup::hir {

struct SlotRange {
  uint32_t first = 0;
  uint32_t end = 0;
  /// If false, these are only the slots that might be written.
  bool isExact = true;

  [[nodiscard]] bool contains(uint32_t slot) const { return first <= slot && slot < end; }
};

/// For a `store` with these immediates.
SlotRange storedSlots(const Graph& graph, const Immediates& immediates, ValueId address);

/// For any instruction: a `store`; a `call`, from the lowest slot whose address it is given;
/// the range that a `call_vm` overwrites; or the slots of a frame that is popped.
SlotRange overwrittenSlots(const Graph& graph, const Instr& instr);

}  // namespace tierup::hir

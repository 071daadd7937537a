// Decides which objects are sunk, and where those that escape on rare paths are made after all.
#pragma once

#include <cstdint>
#include <vector>

#include "hir/analysis/dominators.h"
#include "hir/analysis/liveness.h"
#include "hir/graph.h"
#include "hir/passes/sinking/objects.h"

namespace tierup::hir {

struct Fate {
  bool isSunk = false;
  /// The instructions before which it is made. None dominates another, and no path from one leads
  /// to a use of the object that it does not dominate. Either the instruction `isResumable`, or
  /// nothing visible has happened since the last one that is.
  std::vector<ValueId> births;
  /// The sunk objects that it is stored in. Such an object has no births, nor has its holder.
  std::vector<uint32_t> holders;

  bool operator==(const Fate&) const = default;
};

/// Whether the interpreter can resume from the instruction's state, just before the instruction.
bool isResumable(const Graph& graph, const Instr& instr);

/// Whether the object, or a sunk one that holds it, may be used from the start of a block.
bool isNeededIn(BlockId block, uint32_t object, const Objects& objects,
                const std::vector<Fate>& fates, const Liveness& liveness);

/// A fate for each object. No edge on which a phi takes an object may start at a branch.
std::vector<Fate> planSinking(const Graph& graph, const Objects& objects,
                              const Dominators& dominators, const Liveness& liveness);

}  // namespace tierup::hir

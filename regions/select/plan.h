// The blocks chosen for one frame, before inlining and numbering.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "regions/region.h"
#include "regions/select/type_flow.h"

namespace tierup::selecting {

struct PlannedBlock {
  const Node* node = nullptr;
  std::optional<uint32_t> nextInChain;
  std::vector<Successor> successors;
  double weight = 0;
  BodyScan scan;
};

struct Plan {
  const Cfg* cfg = nullptr;
  /// The entry's chain, the higher offsets, then the lower ones; each chain in its own order.
  std::vector<PlannedBlock> blocks;
  /// The weight of the entry's chain.
  double entryWeight = 0;
  uint64_t size = 0;
  bool truncated = false;
};

enum class WeightUnit : uint8_t { Counts, PerCall };

/// The flow must be settled. Each block keeps the share of its count that comes from admitted
/// blocks.
Plan makePlan(const TypeFlow& flow, WeightUnit unit, bool truncated);

}  // namespace tierup::selecting

// Deciding which calls of a region to inline.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "regions/select.h"
#include "regions/select/plan.h"

namespace tierup::selecting {

struct CallSite {
  uint32_t block = 0;
  const CallOffer* offer = nullptr;
  /// Calls, on the scale of the caller's plan.
  double weight = 0;
  InlineVerdict verdict = InlineVerdict::Inlined;
  /// An index into the tree, once the callee has been weighed.
  std::optional<uint32_t> callee;
};

/// A frame of the region, or one that was weighed and refused.
struct TreeFrame {
  std::shared_ptr<const Plan> plan;
  /// From the plan's weights to the region's.
  double scale = 1;
  std::vector<CallSite> sites;
  /// Instructions saved on each call.
  double gain = 0;
};

/// Frame 0 is the region's own. Those that count are reached from it by sites that are Inlined.
using InlineTree = std::vector<TreeFrame>;

InlineTree inlineCalls(Context& context, Plan root, uint32_t maxDepth);

/// Makes the region, and numbers its instances, functions and symbols.
Selection assemble(Context& context, const InlineTree& tree);

}  // namespace tierup::selecting

// The selectors. Each admits nodes to a flow that starts at the region's entry, and settles it.
//
// All but the tracelet selector admit the entry's whole chain, whatever its size: a region that
// failed its first guard on a profiled type would be compiled again to no effect.
#pragma once

#include <cstdint>
#include <set>

#include "regions/select/type_flow.h"

namespace tierup::selecting {

struct Outcome {
  bool truncated = false;
  /// Levels of inlining that the selector allows.
  uint32_t inlineDepth = UINT32_MAX;
};

/// How a region grows from its entry.
struct Growth {
  uint64_t budget = 0;
  /// Otherwise in the order of offsets.
  bool hottestFirst = true;
  double minCount = 0;
  double minProbability = 0;
  /// Offsets at which it ends, if any.
  const std::set<uint32_t>* stops = nullptr;
};

/// hotcfg, wholecfg, and inlined callees.
Outcome growRegion(TypeFlow& flow, const Growth& growth);

/// hottrace. `start` is the flow's own.
Outcome selectTrace(Context& context, const FlowStart& start, const Request& request,
                    TypeFlow& flow);

/// Admits nothing if no translation takes the request's live types.
Outcome selectTracelet(Context& context, const FlowStart& start, const Request& request,
                       TypeFlow& flow);

}  // namespace tierup::selecting

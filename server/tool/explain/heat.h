// Divides a region's time among its source lines.
//
// A sample names a region, and the helper that it was calling, if any. Machine code has no line
// table, so the division follows the profile's weights, unless the VM's position names the call.
// Inlined code has no frame for a sample to find, so its callers come from the region.
#pragma once

#include <map>
#include <string>

#include "server/tool/explain/region_view.h"

namespace tierup::server::explain {

struct Heat {
  Times times;
  /// The runtime's time by helper, where that is known.
  std::map<std::string, double> helpers;
};

/// The region's sampled time.
std::map<Place, Heat> sampledHeat(const RegionView& view, const Program& program);
/// For a recording with too few samples: the work of the profiled runs, as native time in no unit.
std::map<Place, Heat> profiledHeat(const RegionView& view, const Program& program);

}  // namespace tierup::server::explain

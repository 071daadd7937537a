// The answers to "why is this slow?", and how much of the time each explains.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/tool/explain/report.h"

namespace tierup::server::explain {

struct Finding {
  /// Of the whole time.
  double share = 0;
  std::string headline;
  std::optional<Line> line;
  /// Sentences.
  std::vector<std::string> details;
};

/// The largest first; never empty.
std::vector<Finding> findingsOf(const Report& report);

}  // namespace tierup::server::explain

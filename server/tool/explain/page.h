#pragma once

#include <string>

#include "server/tool/explain/report.h"
#include "server/tool/options.h"

namespace tierup::server::explain {

/// The report as one HTML file: page.html, with the report as JSON for page.js to show.
std::string printPage(const Report& report, const std::string& title,
                      const ExplainOptions& options);

}  // namespace tierup::server::explain

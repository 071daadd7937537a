#pragma once

#include <string>

#include "server/tool/explain/report.h"

namespace tierup::server::explain {

/// The report as plain text, with at most `top` entries in each list.
std::string printReport(const Report& report, const std::string& title, size_t top);

}  // namespace tierup::server::explain

#pragma once

#include <string>

namespace tierup::server {

/// Sends spdlog's messages, and gRPC's, to standard error: as text, or as a JSON object a line.
void startLog(const std::string& level, bool isJson);

}  // namespace tierup::server

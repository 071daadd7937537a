#pragma once

#include <cstdint>
#include <string>

namespace tierup::server {

/// Sends spdlog's messages, and gRPC's, to standard error: as text, or as a JSON object a line.
void startLog(const std::string& level, bool isJson);

/// The handshakes that failed over a client's certificate. gRPC tells only its log of them.
uint64_t refusedHandshakes();

}  // namespace tierup::server

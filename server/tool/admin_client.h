#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "server/admin.pb.h"

namespace tierup::server {

/// How long the tool waits for a daemon or a relay.
inline constexpr std::chrono::seconds kAdminTimeout{5};

/// Calls a method of admin_methods.h. Gives nothing if no daemon listens at the socket, and throws
/// if one does but does not answer.
std::optional<admin::Status> callDaemon(const std::string& socket, const char* method);

}  // namespace tierup::server

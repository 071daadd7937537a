#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "server/admin.pb.h"

namespace grpc {
class Channel;
}

namespace tierup::server {

/// How long the tool waits for a daemon or a relay.
inline constexpr std::chrono::seconds kAdminTimeout{5};

/// Null if no daemon listens at a Unix socket.
std::shared_ptr<grpc::Channel> openChannel(const std::string& socket);

/// Calls a method of admin_methods.h. Gives nothing if no daemon listens at the socket, and throws
/// if one does but does not answer.
std::optional<admin::Status> callDaemon(const std::string& socket, const char* method);

}  // namespace tierup::server

#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "server/admin.pb.h"

namespace grpc {
class Channel;
}

namespace tierup::server {

/// How long the tool waits for a daemon or a relay.
inline constexpr std::chrono::seconds kAdminTimeout{5};

struct NoAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Null if no daemon listens at a Unix socket.
std::shared_ptr<grpc::Channel> openChannel(const std::string& socket);

/// Calls a method of admin_methods.h. Gives nothing if no daemon listens at the socket, and throws
/// if one does but fails: NoAnswer if it is silent.
std::optional<admin::Status> callDaemon(const std::string& socket, const char* method);
/// The same, for a method with another answer. False if no daemon listens.
bool callDaemon(const std::string& socket, const char* method, google::protobuf::Message& message);

}  // namespace tierup::server

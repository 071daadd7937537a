// gRPC says only that a handshake failed, or that a socket closed. This finds out why.
#pragma once

#include <optional>
#include <string>

#include "clients/sdk/transport/ipc/address.h"

namespace tierup::ipc {

/// Whether gRPC's words for a failed call say that it reached a daemon, and yet got no connection.
bool wasTurnedAway(const std::string& failure);

/// Shakes hands with the daemon at HOST:PORT, and gives the fault if there is one of TLS. The
/// process must ignore SIGPIPE.
std::optional<std::string> diagnoseTls(const std::string& address, const TlsFiles& files);

}  // namespace tierup::ipc

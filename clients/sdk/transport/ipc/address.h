// Where a user's daemon and relay are. Errors are Misconfiguration.
#pragma once

#include <string>
#include <string_view>

namespace tierup::ipc {

inline constexpr const char* kServerVariable = "TIERUP_SERVER";

/// The absolute path of the daemon's socket, from `unix:PATH`. An empty address means the user's
/// own daemon. Its socket's name depends on the installed programs' files, so a daemon of another
/// build is never found.
std::string daemonSocket(std::string_view address);

/// The path of the socket of this user's and this build's relay for a daemon.
std::string relaySocket(const std::string& daemonSocket);

/// The folder of the user's sockets, which nobody else can enter. Creates it if it is missing.
std::string runtimeFolder();

}  // namespace tierup::ipc

// The services that a command is about. Those that start on demand have a socket for each
// standing: see ipc/standing.h.
#pragma once

#include <string>

namespace tierup::server {

/// The socket of the daemon at an address. If that is empty, of the one that this process would
/// use, or else of any other that runs.
std::string findDaemon(const std::string& address);

/// Returns once the relays and the daemons have exited. Kills those that do not answer.
int stopServices(const std::string& address);

}  // namespace tierup::server

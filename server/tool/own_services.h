// The services that a command is about. Those that start on demand have a socket for each
// standing: see ipc/standing.h.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tierup::server {

/// The socket of the daemon at an address. If that is empty, those of all the user's own that run,
/// first the one that this process would use; or the usual socket, if none does.
std::vector<std::string> findDaemons(const std::string& address);

/// Goes on past a daemon for which `visit` throws, and then throws what the first did.
void forEachDaemon(const std::vector<std::string>& sockets,
                   const std::function<void(const std::string&)>& visit);

/// Returns once the relays and the daemons have exited. Kills those that do not answer.
int stopServices(const std::string& address);

}  // namespace tierup::server

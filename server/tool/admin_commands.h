// The commands that talk to a running daemon; none starts one. Each takes the daemon's socket and
// returns the exit status.
#pragma once

#include <string>

namespace tierup::server {

/// Fails if no daemon runs.
int showStatus(const std::string& socket);
/// With no daemon, these two open the cache file in the folder, or in the default one.
int showCache(const std::string& socket, const std::string& folder);
int clearCache(const std::string& socket, const std::string& folder, bool isSharedToo);

}  // namespace tierup::server

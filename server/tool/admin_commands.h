// The commands that talk to a running daemon; none starts one. Each takes what `findDaemons` gives,
// or its first, and returns the exit status.
#pragma once

#include <string>
#include <vector>

namespace tierup::server {

/// Of the first, and names the others. Fails if no daemon runs.
int showStatus(const std::vector<std::string>& sockets);
/// With no daemon, these two open the cache file in the folder, or in the default one.
int showCache(const std::string& socket, const std::string& folder);
int clearCache(const std::vector<std::string>& sockets, const std::string& folder,
               bool isSharedToo);

}  // namespace tierup::server

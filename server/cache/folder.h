// Where the cache file is. SQLite's log works through shared memory, so two machines that open one
// file, as in a home folder on NFS, would damage it.
#pragma once

#include <string>

namespace tierup::server {

/// The absolute path of the chosen folder, or else of the default one, which is never on a network.
/// Creates it, or throws.
std::string prepareCacheFolder(const std::string& chosen);

/// Whether other machines may have this folder too.
bool isOnNetwork(const std::string& folder);

/// On a network, each machine has a file of its own.
std::string cacheFileIn(const std::string& folder);

}  // namespace tierup::server

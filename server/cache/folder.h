// Where the cache file is. SQLite's log works through shared memory, so two machines that open one
// file, as in a home folder on NFS, would damage it.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace tierup::server {

/// The absolute path of the chosen folder, or else of the default one, which is never on a network.
/// Creates it, or throws.
std::string prepareCacheFolder(const std::string& chosen);

/// Whether other machines may have this folder too.
bool isOnNetwork(const std::string& folder);

/// On a network, each machine has a file of its own.
std::string cacheFileIn(const std::string& folder);

/// After its path, those of SQLite's files.
inline constexpr std::array kCacheFileSuffixes{"", "-wal", "-shm", "-journal"};
void removeCacheFile(const std::string& path);

/// On a network, marks this machine's file as in use for the next minutes. Of the files that are
/// not, it keeps the newest that are under a week old and together fit in `capacity`.
void tendCacheFolder(const std::string& folder, uint64_t capacity);

}  // namespace tierup::server

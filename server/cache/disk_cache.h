// The cache file: SQLite, in the cache folder. Several processes may use it at once.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
}

namespace tierup::server {

/// Thread-safe. No call throws: an error is a miss, and a damaged file is replaced. One that
/// another user could have written is neither read nor changed.
class DiskCache {
 public:
  struct Usage {
    uint64_t entries = 0;
    uint64_t bytes = 0;
    /// The bytes of each tenant's values, by its tag in hexadecimal.
    std::map<std::string, uint64_t> shares;
  };

  DiskCache(const std::string& folder, uint64_t capacity, uint64_t quota);
  ~DiskCache();
  DiskCache(const DiskCache&) = delete;
  DiskCache& operator=(const DiskCache&) = delete;

  std::optional<std::string> find(const std::string& key);
  /// Room is made at the cost of entries that were not used for a week, and then of the tenant that
  /// has the most, so none loses what is within an equal share. No tenant has more than the quota.
  void insert(const std::string& key, const std::string& value);
  void clear();
  Usage usage();
  /// Why the last write failed; empty if it did not.
  std::string problem();

 private:
  template <typename Work>
  bool attempt(const Work& work);
  void open();
  uint64_t bytesInUse();
  uint64_t shareOf(const std::string& tenant);
  /// Each gives whether it changed anything.
  bool dropOldestOf(const std::string& tenant);
  bool dropForRoom();

  const std::string path_;
  const bool isOnNetwork_;
  const uint64_t capacity_;
  const uint64_t quota_;
  std::mutex mutex_;
  std::unique_ptr<SQLite::Database> database_;
  std::string problem_;
};

}  // namespace tierup::server

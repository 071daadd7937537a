// The cache file: SQLite, in the cache folder. Several processes may use it at once.
#pragma once

#include <cstdint>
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
  };

  DiskCache(const std::string& folder, uint64_t capacity);
  ~DiskCache();
  DiskCache(const DiskCache&) = delete;
  DiskCache& operator=(const DiskCache&) = delete;

  std::optional<std::string> find(const std::string& key);
  /// Drops the least recently used entries to stay within the capacity.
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

  const std::string path_;
  const bool isOnNetwork_;
  const uint64_t capacity_;
  std::mutex mutex_;
  std::unique_ptr<SQLite::Database> database_;
  std::string problem_;
};

}  // namespace tierup::server

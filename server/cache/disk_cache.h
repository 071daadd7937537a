// The cache file: SQLite, in the cache folder. Several processes may use it at once.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
}

namespace tierup::server {

/// Thread-safe. No call throws: an error is a miss, and a damaged file is replaced. One that
/// another user could have written is neither read nor changed. Only the calls that write wait for
/// a write.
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
  /// Makes an entry the newest. That reaches the file when room is made, or with `saveUses`.
  void noteUse(const std::string& key);
  void saveUses();
  void clear();
  Usage usage();
  /// Why the last write failed; empty if it did not.
  std::string problem();

 private:
  struct Connection {
    std::mutex mutex;
    std::unique_ptr<SQLite::Database> database;
  };

  template <typename Work>
  void attempt(Connection& connection, const Work& work);
  std::unique_ptr<SQLite::Database> open();
  void writeUses(SQLite::Database& database);
  void setProblem(std::string problem);

  const std::string path_;
  const bool isOnNetwork_;
  const uint64_t capacity_;
  const uint64_t quota_;
  Connection reader_;
  Connection writer_;
  /// So that they do not both set a new file up.
  std::mutex opening_;

  std::mutex mutex_;
  /// By key, the time of each use that is not in the file.
  std::unordered_map<std::string, int64_t> uses_;
  std::string problem_;
};

}  // namespace tierup::server

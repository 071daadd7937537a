// Compiled code by key: in memory, then in the cache file, then in the shared cache.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "server/admin.pb.h"
#include "server/cache/disk_cache.h"
#include "server/cache/disk_writer.h"
#include "server/cache/memory_cache.h"
#include "server/cache/shared_cache.h"

namespace tierup::server {

/// Thread-safe.
class BlobCache {
 public:
  explicit BlobCache(const CacheOptions& options);

  /// Null if this machine does not have it.
  Blob find(const std::string& key);
  Blob findInMemory(const std::string& key);
  /// Asks the other replicas. `found` gets null on a miss, perhaps on another thread.
  void findShared(const std::string& key, const std::function<void(Blob)>& found);
  /// Returns once it is in the file.
  void insert(const std::string& key, const Blob& blob);
  void insertWithoutWaiting(const std::string& key, const Blob& blob);
  void keepInMemory(const std::string& key, const Blob& blob);
  /// Leaves the shared cache alone.
  void clear();
  /// Also for each tenant that the status has.
  void describe(admin::Status& whole);
  /// Null if there is none.
  SharedCache* shared() { return shared_ ? &*shared_ : nullptr; }

 private:
  void keepOnDisk(const std::string& key, const Blob& blob);
  void keepOffDisk(const std::string& key, const Blob& blob);
  void tendDisk();

  const CacheOptions& options_;
  std::mutex mutex_;
  MemoryCache memory_;
  DiskCache disk_;
  bool hasDiskFailed_ = false;
  DiskWriter writer_;
  std::optional<SharedCache> shared_;
};

}  // namespace tierup::server

// Writes to the cache file on a thread of its own, for callers that must not wait for a slow disk.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "server/cache/memory_cache.h"

namespace tierup::server {

/// Thread-safe.
class DiskWriter {
 public:
  using Write = std::function<void(const std::string& key, const Blob&)>;

  /// `chores` runs at the start, each minute and at the end.
  DiskWriter(Write write, std::function<void()> chores);
  /// Writes what is left.
  ~DiskWriter() = default;
  DiskWriter(const DiskWriter&) = delete;
  DiskWriter& operator=(const DiskWriter&) = delete;

  /// It is dropped if the disk is far behind.
  void add(const std::string& key, const Blob& blob);
  /// Null unless it has yet to be written.
  Blob find(const std::string& key);
  size_t unwritten();
  /// Drops what waits, and returns once no write is under way.
  void clear();

 private:
  void run(const std::stop_token& stop);
  /// False if there was none.
  bool writeOne();

  const Write write_;
  const std::function<void()> chores_;
  /// Taken before the other.
  std::mutex writing_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  /// An entry stays until it is in the file.
  std::unordered_map<std::string, Blob> waiting_;
  size_t bytes_ = 0;
  std::jthread thread_;
};

}  // namespace tierup::server

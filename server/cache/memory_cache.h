#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

#include "server/lru_cache.h"

namespace tierup::server {

using Blob = std::shared_ptr<const std::string>;

/// Blobs by key. Room is made at the cost of a tenant that has long been away, or else of the one
/// that has the most, so none loses what is within an equal share. Not thread-safe.
class MemoryCache {
 public:
  using Clock = std::chrono::steady_clock;

  /// No tenant has more than the quota.
  MemoryCache(size_t capacity, size_t quota) : capacity_(capacity), quota_(quota) {}

  /// Null if absent.
  Blob find(const std::string& key, Clock::time_point now = Clock::now());
  void insert(const std::string& key, const Blob& blob, Clock::time_point now = Clock::now());
  void clear();
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  struct Share {
    explicit Share(size_t capacity) : blobs(capacity) {}

    LruCache<Blob> blobs;
    Clock::time_point lastUse;
  };

  size_t capacity_;
  size_t quota_;
  size_t bytes_ = 0;
  std::map<std::string, Share> shares_;
};

}  // namespace tierup::server

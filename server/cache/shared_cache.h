// The cache that replicas share: Redis or Valkey.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "server/cache/redis_client.h"

namespace tierup::admin {
class Cache;
}

namespace tierup::server {

/// Thread-safe, and never makes its caller wait. While the server is away, everything is a miss.
class SharedCache {
 public:
  using Found = std::function<void(std::optional<std::string>)>;
  /// Gets the number of entries that went, and why the rest did not; empty if all did.
  using Purged = std::function<void(uint64_t, const std::string&)>;

  /// Throws if the options are unfit.
  explicit SharedCache(const SharedCacheOptions& options);

  /// `found` is called once and within the timeout, here or on another thread, unless this is
  /// destroyed first.
  void find(const std::string& key, Found found);
  void insert(const std::string& key, const std::string& value);
  /// Removes the entries of every tenant and build, and leaves other keys alone.
  void purge(const Purged& purged) { purgeFrom("0", 0, purged); }

  /// Whether replies have lately taken over a tenth of the timeout.
  [[nodiscard]] bool isSlow() const;
  void describe(admin::Cache& status) const;

 private:
  struct Lookup {
    /// Empty once it has been called.
    Found found;
    ipc::Clock::time_point deadline;
  };

  Found take(Lookup& lookup);
  void expireLookups(const std::stop_token& stop);
  void purgeFrom(const std::string& cursor, uint64_t count, const Purged& purged);
  [[nodiscard]] std::string reasonFor(const redisReply* failure) const;

  const ipc::Clock::duration timeout_;
  std::string secret_;
  std::atomic<uint64_t> timeouts_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any hasLookups_;
  /// In the order of their deadlines.
  std::deque<std::shared_ptr<Lookup>> lookups_;
  /// Why the server refused the last entry.
  std::string writeProblem_;

  RedisClient client_;
  /// Not the client's thread, which may be waiting for DNS.
  std::jthread timekeeper_;
};

}  // namespace tierup::server

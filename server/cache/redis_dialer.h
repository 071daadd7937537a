// Finds the primary that --cache-url leads to now.
#pragma once

#include <functional>
#include <string>

#include "server/cache/options.h"
#include "server/cache/redis_connection.h"
#include "server/cache/redis_url.h"

namespace tierup::server {

/// Replicas must agree, however their copies of a file end their line.
std::string readWithoutLineEnd(const std::string& path);

/// It looks names up and reads its files anew each time, so both may change.
class RedisDialer {
 public:
  /// Throws if the URL or a file is unfit.
  explicit RedisDialer(const SharedCacheOptions& options);

  [[nodiscard]] const RedisUrl& url() const { return url_; }
  /// Throws std::runtime_error, with the last server's reason, if none will do.
  [[nodiscard]] RedisConnection dial(ipc::Patience patience) const;

 private:
  using Use = std::function<RedisConnection(RedisConnection)>;

  /// What `use` makes of the first address for which it does not throw.
  [[nodiscard]] RedisConnection tryEach(const std::vector<Endpoint>& endpoints,
                                        ipc::Patience patience, const Use& use) const;
  [[nodiscard]] std::string password() const;
  void logIn(RedisConnection& connection) const;
  [[nodiscard]] RedisConnection enterPrimary(RedisConnection connection) const;
  [[nodiscard]] Endpoint askSentinel(RedisConnection& sentinel) const;

  const SharedCacheOptions& options_;
  RedisUrl url_;
};

}  // namespace tierup::server

// The cache that replicas share: Redis or Valkey.
#pragma once

#include <hiredis/hiredis.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace tierup::server {

/// Thread-safe, and never makes its caller wait. While the server is away, everything is a miss.
class SharedCache {
 public:
  using Found = std::function<void(std::optional<std::string>)>;

  /// Throws if the URL or the secret is unfit. Does not connect yet.
  SharedCache(const std::string& url, const std::string& secretFile,
              const std::string& passwordFile);

  /// `found` is called once, here or on another thread, unless this is destroyed first.
  void find(const std::string& key, const Found& found);
  void insert(const std::string& key, std::shared_ptr<const std::string> value);

  /// Without the password.
  [[nodiscard]] std::string address() const { return host_ + ":" + std::to_string(port_); }
  /// Why the server is out of use; empty if it is not.
  std::string problem();

 private:
  using Clock = std::chrono::steady_clock;

  /// False if too much is waiting.
  bool post(std::function<void()> task);
  void serve(const std::stop_token& stop);
  /// Null on failure.
  std::shared_ptr<redisReply> command(const std::vector<std::string>& words);
  void connect();
  std::shared_ptr<redisReply> exchange(const std::vector<std::string>& words);
  void setProblem(std::string problem);

  std::string host_;
  int port_ = 0;
  /// The commands that start a connection.
  std::vector<std::vector<std::string>> greetings_;
  std::string secret_;
  std::shared_ptr<redisContext> connection_;
  Clock::time_point nextAttempt_;

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> tasks_;
  std::string problem_;
  std::jthread thread_;
};

}  // namespace tierup::server

// A pipelined connection to the primary, which a thread of its own keeps up.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "server/cache/redis_dialer.h"

namespace tierup::server {

/// Thread-safe, and never makes its caller wait. A connection that worked is replaced at once, and
/// its commands are sent again, so they must be idempotent. Only if that fails is there an outage.
class RedisClient {
 public:
  /// Gets null if there will be no reply.
  using Handler = std::function<void(const redisReply*)>;

  struct Health {
    /// Why the server is out of use; empty if it is not.
    std::string outage;
    /// The recent time for a reply.
    ipc::Clock::duration latency{};
  };

  /// Throws if the options are unfit.
  RedisClient(const SharedCacheOptions& options, ipc::Clock::duration timeout);
  /// Gives the commands under way a moment. The handlers of the rest are not called.
  ~RedisClient();
  RedisClient(const RedisClient&) = delete;
  RedisClient& operator=(const RedisClient&) = delete;

  /// The handler is called once: here during an outage or if too much waits, or else on the thread.
  void send(const std::vector<std::string>& words, Handler handler);

  [[nodiscard]] std::string address() const { return dialer_.url().address(); }
  [[nodiscard]] Health health() const;

 private:
  struct Command {
    std::string bytes;
    /// Empty for a probe.
    Handler handler;
    ipc::Clock::time_point sent;
    /// Of its bytes, among those of its connection.
    uint64_t end = 0;
    bool isRepeated = false;
  };

  void run();
  /// Until the client stops. Throws when the connection is of no more use.
  void converse(RedisConnection& connection);
  void queueWaiting(RedisConnection& connection, bool wantsProbe);
  void accept(const redisReply& reply);
  void repeatUnanswered();
  void beginOutage(const std::string& reason);
  void finish(const Command& command, const redisReply* reply);

  const RedisDialer dialer_;
  const ipc::Clock::duration timeout_;
  /// Both are eventfds.
  const ipc::Fd posted_;
  const ipc::Fd stopped_;
  /// These two are the thread's own.
  std::deque<Command> unanswered_;
  bool hasAnswered_ = false;

  mutable std::mutex mutex_;
  std::deque<Command> waiting_;
  /// Of the commands that wait or are unanswered.
  size_t bytes_ = 0;
  Health health_;
  std::jthread thread_;
};

}  // namespace tierup::server

#include "server/cache/redis_client.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <utility>

namespace tierup::server {
namespace {

using namespace std::chrono_literals;
using ipc::Clock;

constexpr Clock::duration kRetryDelay = 1s;
/// Between two connections, so that a server that drops each one is not flooded.
constexpr Clock::duration kShortestConnection = 20ms;
/// An idle daemon still knows whether the cache works.
constexpr Clock::duration kProbeInterval = 1s;
/// No lookup waits for this, and TLS on a busy machine may need it.
constexpr Clock::duration kLeastDialPatience = 2s;
constexpr Clock::duration kFarewell = 1s;
constexpr size_t kMostBytes = size_t{32} << 20U;

}  // namespace

RedisClient::RedisClient(const SharedCacheOptions& options, Clock::duration timeout)
    : dialer_(options),
      timeout_(timeout),
      posted_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      stopped_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      thread_([this] { run(); }) {}

RedisClient::~RedisClient() { eventfd_write(stopped_.get(), 1); }

void RedisClient::send(const std::vector<std::string>& words, Handler handler) {
  std::string bytes = encodeCommand(words);
  std::unique_lock lock(mutex_);
  if (!health_.outage.empty() || bytes_ + bytes.size() > kMostBytes) {
    lock.unlock();
    return handler(nullptr);
  }
  bytes_ += bytes.size();
  waiting_.push_back({std::move(bytes), std::move(handler)});
  eventfd_write(posted_.get(), 1);
}

RedisClient::Health RedisClient::health() const {
  const std::scoped_lock lock(mutex_);
  return health_;
}

void RedisClient::run() {
  for (Clock::time_point next; !ipc::waitFor(stopped_.get(), POLLIN, next);) {
    next = Clock::now() + kShortestConnection;
    hasAnswered_ = false;
    try {
      RedisConnection connection =
          dialer_.dial({std::max(timeout_, kLeastDialPatience), stopped_.get()});
      return converse(connection);
    } catch (const std::exception& fault) {
      if (ipc::waitFor(stopped_.get(), POLLIN, Clock::now())) {
        return;
      }
      if (hasAnswered_ && dynamic_cast<const ipc::Timeout*>(&fault) == nullptr) {
        repeatUnanswered();
      } else {
        beginOutage(fault.what());
        next = Clock::now() + kRetryDelay;
      }
    }
  }
}

void RedisClient::converse(RedisConnection& connection) {
  Clock::time_point end = ipc::kNever;
  Clock::time_point lastHeard = Clock::now() - kProbeInterval;
  for (;;) {
    const Clock::time_point now = Clock::now();
    queueWaiting(connection, unanswered_.empty() && now >= lastHeard + kProbeInterval);
    lastHeard = connection.exchange() ? now : lastHeard;
    while (const RedisReply reply = connection.next()) {
      accept(*reply);
    }
    if (end != ipc::kNever && (unanswered_.empty() || now >= end)) {
      return;
    }
    const Clock::time_point due = unanswered_.empty()
                                      ? lastHeard + kProbeInterval
                                      : std::max(lastHeard, unanswered_.front().sent) + timeout_;
    if (!unanswered_.empty() && now >= due) {
      throw ipc::Timeout(fmt::format("no answer within {} ms", timeout_ / 1ms));
    }
    std::array<pollfd, 3> watched{
        {{.fd = connection.fd(), .events = connection.events()},
         {.fd = posted_.get(), .events = POLLIN},
         {.fd = end == ipc::kNever ? stopped_.get() : -1, .events = POLLIN}}};
    poll(watched.data(), watched.size(), ipc::millisecondsUntil(std::min(due, end)));
    end = watched[2].revents != 0 ? Clock::now() + kFarewell : end;
  }
}

void RedisClient::queueWaiting(RedisConnection& connection, bool wantsProbe) {
  eventfd_t ignored = 0;
  eventfd_read(posted_.get(), &ignored);
  std::unique_lock lock(mutex_);
  std::deque<Command> commands = std::exchange(waiting_, {});
  lock.unlock();
  if (wantsProbe) {
    // It counts as a write, which a replica refuses. PING would pass there.
    commands.push_front({encodeCommand({"GETEX", "tierup:probe", "EX", "1"})});
  }
  for (Command& command : commands) {
    connection.queue(command.bytes);
    command.sent = Clock::now();
    unanswered_.push_back(std::move(command));
  }
}

void RedisClient::accept(const redisReply& reply) {
  if (unanswered_.empty()) {
    throw std::runtime_error(fmt::format("it says, unasked: {}", textOf(reply)));
  }
  // Other errors, as of a full server or a key of another type, spoil only their command.
  if (reply.type == REDIS_REPLY_ERROR &&
      (!unanswered_.front().handler || textOf(reply).starts_with("READONLY"))) {
    throw std::runtime_error(std::string(textOf(reply)));
  }
  const Command command = std::move(unanswered_.front());
  unanswered_.pop_front();
  {
    constexpr int kSmoothing = 4;
    const std::scoped_lock lock(mutex_);
    const Clock::duration time = Clock::now() - command.sent;
    health_.latency += (time - health_.latency) / (hasAnswered_ ? kSmoothing : 1);
    if (!std::exchange(health_.outage, {}).empty()) {
      spdlog::info("the shared cache at {} is back", address());
    }
  }
  hasAnswered_ = true;
  finish(command, &reply);
}

void RedisClient::repeatUnanswered() {
  for (; !unanswered_.empty(); unanswered_.pop_back()) {
    // A command that was under way twice may be what ends the connections.
    if (Command& command = unanswered_.back();
        !command.handler || std::exchange(command.isRepeated, true)) {
      finish(command, nullptr);
    } else {
      const std::scoped_lock lock(mutex_);
      waiting_.push_front(std::move(command));
    }
  }
}

void RedisClient::beginOutage(const std::string& reason) {
  std::unique_lock lock(mutex_);
  if (std::exchange(health_.outage, reason).empty()) {
    spdlog::warn("the shared cache at {} fails: {:?}", address(), reason);
  }
  std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(unanswered_));
  lock.unlock();
  for (const Command& command : std::exchange(unanswered_, {})) {
    finish(command, nullptr);
  }
}

void RedisClient::finish(const Command& command, const redisReply* reply) {
  if (command.handler) {
    std::unique_lock lock(mutex_);
    bytes_ -= command.bytes.size();
    lock.unlock();
    command.handler(reply);
  }
}

}  // namespace tierup::server

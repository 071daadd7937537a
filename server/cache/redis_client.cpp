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
/// The time for a longer command says more about its size than about the server.
constexpr size_t kLongestTimedCommand = size_t{64} << 10U;

/// How long the server has owed a reply and shown no life. It is counted in steps, so that a stall
/// of this machine is not held against the server.
class Silence {
 public:
  explicit Silence(Clock::duration limit) : limit_(limit) {}

  /// Throws ipc::Timeout once it has lasted for the limit. Gives when to look again.
  Clock::time_point note(bool goesOn) {
    constexpr int kSteps = 4;
    const Clock::duration step = limit_ / kSteps;
    const Clock::time_point now = Clock::now();
    length_ = goesOn ? length_ + std::min(now - lastLook_, step) : 0s;
    lastLook_ = now;
    if (length_ >= limit_) {
      throw ipc::Timeout(fmt::format("no answer within {} ms", limit_ / 1ms));
    }
    return now + std::min(step, limit_ - length_);
  }

 private:
  Clock::duration limit_;
  Clock::duration length_{};
  Clock::time_point lastLook_;
};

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
  Silence silence(timeout_);
  for (uint64_t delivered = 0;;) {
    const Clock::time_point now = Clock::now();
    bool isSilent = !unanswered_.empty();
    // A long command takes its time to arrive. Later ones prove nothing: the kernel of a frozen
    // server takes them too.
    if (isSilent && delivered < unanswered_.front().end) {
      const uint64_t before = delivered;
      delivered = std::max(delivered, connection.delivered());
      isSilent = delivered == before;
    }
    queueWaiting(connection, unanswered_.empty() && now >= lastHeard + kProbeInterval);
    if (connection.exchange()) {
      lastHeard = now;
      isSilent = false;
    }
    while (const RedisReply reply = connection.next()) {
      accept(*reply);
    }
    if (end != ipc::kNever && (unanswered_.empty() || now >= end)) {
      return;
    }
    const Clock::time_point nextLook = silence.note(isSilent);
    const Clock::time_point due = unanswered_.empty() ? lastHeard + kProbeInterval : nextLook;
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
    command.end = connection.queue(command.bytes);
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
    if (command.bytes.size() <= kLongestTimedCommand) {
      const Clock::duration time = Clock::now() - command.sent;
      health_.latency += (time - health_.latency) / (hasAnswered_ ? kSmoothing : 1);
    }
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

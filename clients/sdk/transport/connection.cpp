#include "clients/sdk/transport/connection.h"

#include <algorithm>
#include <deque>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/relay_line.h"

namespace tierup::sdk {
namespace {

/// A relay this far behind is stuck, and the VM's memory should not pay for that.
constexpr size_t kMaxQueuedBytes = size_t{2} << 20;
constexpr auto kWaitLimit = std::chrono::minutes(5);
/// A relay that dies rings no bell.
constexpr timespec kWaitSlice{.tv_nsec = 50'000'000};
constexpr timespec kConnectPause{.tv_nsec = 1'000'000};

struct Refusal : std::runtime_error {
  Refusal(Connection::Loss kind, const std::string& reason) : runtime_error(reason), loss(kind) {}
  Connection::Loss loss;
};

}  // namespace

class Connection::State {
 public:
  State() = default;
  ~State() {
    whileAlive([&] {
      if (relay_->isAttached()) {
        relay_->flush();
      }
    });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  State(State&&) = delete;
  State& operator=(State&&) = delete;

  void send(std::string_view message) {
    whileAlive([&] {
      largestQueued_ = std::max(relay_->queuedBytes() > 0 ? largestQueued_ : 0, message.size());
      relay_->queue(ipc::FrameKind::Message, message);
      if (connect() && !flush()) {
        // Its last frame says why.
        acceptArrived();
      }
      if (relay_->queuedBytes() > kMaxQueuedBytes + largestQueued_) {
        throw std::runtime_error("the daemon is not reading: too many messages are queued");
      }
    });
  }

  void hold(std::string_view message) {
    constexpr size_t kMostHeldBytes = size_t{64} << 10U;
    if (!error_.empty()) {
      return;
    }
    if (relay_->queuedBytes() + message.size() > kMostHeldBytes) {
      send(message);
    } else {
      try {
        relay_->queue(ipc::FrameKind::Message, message);
      } catch (const std::bad_alloc& fault) {
        lose(Loss::Failed, fault.what());
      }
    }
  }

  std::optional<std::string> receive() {
    whileAlive([&] {
      if (replies_.empty() && connect()) {
        bellCount_ = relay_->peer().bell.count();
        flush();
        acceptArrived();
      }
    });
    return takeReply();
  }

  std::optional<std::string> wait() {
    const auto deadline = ipc::Clock::now() + kWaitLimit;
    std::optional<std::string> reply = receive();
    while (!reply && error_.empty()) {
      whileAlive([&] { pause(deadline); });
      reply = receive();
    }
    return reply;
  }

  void publish(const ipc::Counters& counters) {
    if (relay_ && relay_->isAttached() && !relay_->isInherited()) {
      for (size_t each = 0; each < counters.size(); ++each) {
        relay_->own().counters[each].store(counters[each], std::memory_order_relaxed);
      }
    }
  }

  bool isLost() {
    if (!error_.empty()) {
      return true;
    }
    if (relay_->isInherited()) {
      replies_.clear();
      lose(Loss::Forked, "the connection belongs to the process that this one was forked from");
    }
    return !error_.empty();
  }

  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] Loss loss() const { return loss_; }

 private:
  /// Runs a step unless the session is lost. An exception loses it.
  template <typename Step>
  void whileAlive(const Step& step) {
    const ipc::KeepErrno keep;
    try {
      if (!isLost()) {
        step();
      }
    } catch (const Refusal& fault) {
      lose(fault.loss, fault.what());
    } catch (const ipc::Misconfiguration& fault) {
      lose(Loss::Misconfigured, fault.what());
    } catch (const std::exception& fault) {
      lose(Loss::Failed, fault.what());
    }
  }

  /// Connects once there is something to send. True if connected.
  bool connect() {
    if (relay_->isAttached()) {
      relay_->probe();
    } else if (relay_->queuedBytes() > 0) {
      relay_->connect(ipc::FrameKind::Session);
    }
    return relay_->isAttached();
  }

  /// False if the relay has hung up.
  bool flush() {
    const bool isOpen = relay_->flush();
    if (!isOpen && !relay_->isPeerGone()) {
      ipc::throwCannot("send to the relay");
    }
    return isOpen;
  }

  /// Returns when `receive` is worth another try.
  void pause(ipc::Clock::time_point deadline) {
    if (ipc::Clock::now() > deadline || !(relay_->isAttached() || relay_->queuedBytes() > 0)) {
      throw std::runtime_error("no reply came from the daemon");
    }
    if (!(relay_->isAttached() ? relay_->peer().bell.wait(bellCount_, &kWaitSlice)
                               : ipc::Bell().wait(0, &kConnectPause))) {
      ipc::throwCannot("wait for the daemon");
    }
  }

  void acceptArrived() {
    while (accept(relay_->next())) {
    }
  }

  /// Keeps a reply, and throws at the session's end. False if there was no frame.
  bool accept(std::optional<ipc::Frame> frame) {
    if (!frame) {
      if (relay_->isFrozen()) {
        throw std::runtime_error("the relay is frozen");
      }
      if (relay_->hasEnded()) {
        throw std::runtime_error(relay_->wasAnswered()
                                     ? "the relay closed the connection"
                                     : "the relay did not answer: is it older than this client?");
      }
      return false;
    }
    if (frame->kind == ipc::FrameKind::Refused) {
      throw Refusal(Loss::Refused, frame->payload);
    }
    if (frame->kind == ipc::FrameKind::Untrusted) {
      throw Refusal(Loss::Untrusted, frame->payload);
    }
    if (frame->kind != ipc::FrameKind::Message) {
      throw std::runtime_error(frame->payload);
    }
    replies_.push_back(std::move(frame->payload));
    return true;
  }

  std::optional<std::string> takeReply() {
    if (replies_.empty()) {
      return std::nullopt;
    }
    std::string reply = std::move(replies_.front());
    replies_.pop_front();
    return reply;
  }

  void lose(Loss loss, std::string_view reason) {
    relay_.reset();
    loss_ = loss;
    error_ = reason.empty() ? "the session ended" : reason;
  }

  /// Empty once the session is lost.
  std::optional<RelayLine> relay_{std::in_place};
  /// Of the relay's bell, before the last look for replies.
  uint32_t bellCount_ = 0;
  std::deque<std::string> replies_;
  /// Of the messages since the queue was last empty. One large message is no sign of a backlog.
  size_t largestQueued_ = 0;
  std::string error_;
  Loss loss_ = Loss::Failed;
};

Connection::Connection() : state_(std::make_unique<State>()) {}
Connection::~Connection() = default;
Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;

void Connection::send(std::string_view message) { state_->send(message); }
void Connection::hold(std::string_view message) { state_->hold(message); }
std::optional<std::string> Connection::receive() { return state_->receive(); }
std::optional<std::string> Connection::wait() { return state_->wait(); }
void Connection::publish(const ipc::Counters& counters) { state_->publish(counters); }
bool Connection::isLost() const { return state_->isLost(); }
Connection::Loss Connection::loss() const { return state_->loss(); }

const std::string& Connection::error() const {
  // Notices a fork.
  state_->isLost();
  return state_->error();
}

}  // namespace tierup::sdk

#include "clients/sdk/transport/connection.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "clients/sdk/transport/guest_file.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/relay_access.h"

namespace tierup::sdk {
namespace {

/// A relay this far behind is stuck, and the VM's memory should not pay for that.
constexpr size_t kMaxQueuedBytes = size_t{2} << 20;
constexpr auto kWaitLimit = std::chrono::minutes(5);
/// How long a wait trusts that no other thread has taken the socket's number.
constexpr auto kWaitSlice = std::chrono::milliseconds(100);

struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace

class Connection::State {
 public:
  State() = default;
  ~State() {
    whileAlive([&] {
      if (relay_.socket()) {
        relay_.flush();
        // Closing is not enough if a forked child has a copy.
        shutdown(relay_.socket().get(), SHUT_RDWR);
      }
    });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  State(State&&) = delete;
  State& operator=(State&&) = delete;

  void send(std::string_view message) {
    whileAlive([&] {
      largestQueued_ = std::max(relay_.queuedBytes() > 0 ? largestQueued_ : 0, message.size());
      relay_.queue(ipc::FrameKind::Message, message);
      if (connect() && !flush()) {
        // Its last frame says why.
        acceptArrived();
      }
      if (relay_.queuedBytes() > kMaxQueuedBytes + largestQueued_) {
        throw std::runtime_error("the daemon is not reading: too many messages are queued");
      }
    });
  }

  void hold(std::string_view message) {
    constexpr size_t kMostHeldBytes = size_t{64} << 10U;
    if (relay_.queuedBytes() + message.size() > kMostHeldBytes) {
      send(message);
    } else if (error_.empty()) {
      try {
        relay_.queue(ipc::FrameKind::Message, message);
      } catch (const std::bad_alloc& fault) {
        lose(Loss::Failed, fault.what());
      }
    }
  }

  std::optional<std::string> receive() {
    whileAlive([&] {
      if (replies_.empty() && connect()) {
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

  bool isLost() {
    if (!error_.empty()) {
      return true;
    }
    if (relay_.socket() && !identity_.isAt(relay_.socket().get())) {
      relay_.disown();
      lose(Loss::TakenAway, "the program closed the connection");
    }
    if (owner_ != 0 && owner_ != getpid()) {
      replies_.clear();
      lose(Loss::TakenAway, "the connection belongs to the process that this one was forked from");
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
      lose(Loss::Refused, fault.what());
    } catch (const ipc::Misconfiguration& fault) {
      lose(Loss::Misconfigured, fault.what());
    } catch (const std::exception& fault) {
      lose(Loss::Failed, fault.what());
    }
  }

  /// Connects once there is something to send. True if connected.
  bool connect() {
    if (!relay_.socket() && relay_.queuedBytes() > 0) {
      owner_ = getpid();
      relay_.attach(connectToRelay());
      if (const int socket = relay_.socket().get(); socket >= 0) {
        identity_ = FileIdentity(socket);
        if (!identity_.isAt(socket)) {
          ipc::throwCannot("mark the socket as ours");
        }
        // What the kernel holds reaches the relay without another call from the VM.
        constexpr int kSendBuffer = kMaxQueuedBytes;
        setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &kSendBuffer, sizeof(kSendBuffer));
      }
    }
    return static_cast<bool>(relay_.socket());
  }

  /// False if the relay has hung up.
  bool flush() {
    const bool isOpen = relay_.flush();
    if (!isOpen && errno != EPIPE && errno != ECONNRESET) {
      ipc::throwCannot("send to the relay");
    }
    return isOpen;
  }

  /// Returns when `receive` is worth another try.
  void pause(ipc::Clock::time_point deadline) {
    const ipc::Clock::time_point now = ipc::Clock::now();
    const bool hasOutput = relay_.queuedBytes() > 0;
    if (now > deadline || !(relay_.socket() || hasOutput)) {
      throw std::runtime_error("no reply came from the daemon");
    }
    const auto end = now + (relay_.socket() ? kWaitSlice : std::chrono::milliseconds(1));
    if (!ipc::waitFor(relay_.socket().get(), hasOutput ? POLLIN | POLLOUT : POLLIN, end) &&
        ipc::Clock::now() < end) {
      ipc::throwCannot("wait for the daemon");
    }
  }

  void acceptArrived() {
    while (accept(relay_.next())) {
    }
  }

  /// Keeps a reply, and throws at the session's end. False if there was no frame.
  bool accept(std::optional<ipc::Frame> frame) {
    if (!frame) {
      if (relay_.hasEnded()) {
        throw std::runtime_error("the relay closed the connection");
      }
      return false;
    }
    if (frame->kind == ipc::FrameKind::Refused) {
      throw Refusal(frame->payload);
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
    relay_ = {};
    loss_ = loss;
    error_ = reason.empty() ? "the session ended" : reason;
  }

  ipc::FrameSocket relay_;
  FileIdentity identity_;
  std::deque<std::string> replies_;
  /// Of the messages since the queue was last empty. One large message is no sign of a backlog.
  size_t largestQueued_ = 0;
  /// The process that connected.
  pid_t owner_ = 0;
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
bool Connection::isLost() const { return state_->isLost(); }
Connection::Loss Connection::loss() const { return state_->loss(); }

const std::string& Connection::error() const {
  // Notices a fork, or a closed socket.
  state_->isLost();
  return state_->error();
}

}  // namespace tierup::sdk

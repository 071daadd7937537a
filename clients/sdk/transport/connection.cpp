#include "clients/sdk/transport/connection.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/ipc/socket.h"

namespace tierup::sdk {
namespace {

/// A relay this far behind is stuck, and the VM's memory should not pay for that.
constexpr size_t kMaxQueuedBytes = size_t{2} << 20;
constexpr auto kWaitLimit = std::chrono::minutes(5);

/// Empty if it should be tried again.
ipc::Fd connectToRelay(const std::string& address) {
  const std::string daemon = ipc::daemonSocket(address);
  if (!address.empty() && !ipc::isRemote(daemon) && access(daemon.c_str(), F_OK) != 0 &&
      errno == ENOENT) {
    throw std::runtime_error("no daemon listens on unix:" + daemon);
  }
  const std::string relay = ipc::relaySocket(daemon);
  ipc::Fd socket = ipc::connectOrStart(relay, [&] {
    ipc::Launch launch{.program = ipc::requireProgram(ipc::kRelayProgram)};
    launch.arguments = {launch.program, relay, daemon};
    if (address.empty()) {
      launch.arguments.push_back(ipc::requireProgram(ipc::kDaemonProgram));
    } else if (ipc::isRemote(daemon)) {
      const ipc::TlsFiles files = ipc::clientTlsFiles();
      launch.arguments.insert(launch.arguments.end(),
                              {files.certificate, files.key, files.authority});
    }
    return launch;
  });
  // What the kernel holds reaches the relay without another call from the VM.
  constexpr int kSendBuffer = kMaxQueuedBytes;
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &kSendBuffer, sizeof(kSendBuffer));
  return socket;
}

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
      if (connect() && !relay_.flush()) {
        // The relay has hung up, and its last frame says why.
        acceptArrived();
      }
      if (relay_.queuedBytes() > kMaxQueuedBytes + largestQueued_) {
        throw std::runtime_error("the daemon is not reading: too many messages are queued");
      }
    });
  }

  std::optional<std::string> receive() {
    whileAlive([&] {
      if (replies_.empty() && connect()) {
        relay_.flush();
        acceptArrived();
      }
    });
    return takeReply();
  }

  std::optional<std::string> wait() {
    whileAlive([&] {
      const auto deadline = ipc::Clock::now() + kWaitLimit;
      while (replies_.empty() && relay_.queuedBytes() > 0 && !connect() &&
             ipc::Clock::now() < deadline) {
        constexpr useconds_t kPause = 500;
        usleep(kPause);
      }
      if (replies_.empty() && !(relay_.socket() && accept(relay_.await(deadline)))) {
        throw std::runtime_error("no reply came from the daemon");
      }
    });
    return takeReply();
  }

  bool isLost() {
    if (owner_ != 0 && owner_ != getpid()) {
      owner_ = 0;
      isInherited_ = true;
      replies_.clear();
      lose("the connection belongs to the process that this one was forked from");
    }
    return !error_.empty();
  }

  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] bool isMisconfigured() const { return isMisconfigured_; }
  [[nodiscard]] bool isInherited() const { return isInherited_; }

 private:
  /// Runs a step unless the session is lost. An exception loses it.
  template <typename Step>
  void whileAlive(const Step& step) {
    const ipc::KeepErrno keep;
    try {
      if (!isLost()) {
        step();
      }
    } catch (const ipc::Misconfiguration& fault) {
      isMisconfigured_ = true;
      lose(fault.what());
    } catch (const std::exception& fault) {
      lose(fault.what());
    }
  }

  /// Connects once there is something to send. True if connected.
  bool connect() {
    if (!relay_.socket() && relay_.queuedBytes() > 0) {
      owner_ = getpid();
      relay_.attach(connectToRelay(address_));
    }
    return static_cast<bool>(relay_.socket());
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
      throw ipc::Misconfiguration(frame->payload);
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

  void lose(std::string_view reason) {
    error_ = reason.empty() ? "the session ended" : reason;
    relay_ = {};
  }

  std::string address_ = ipc::environmentValue(ipc::kServerVariable);
  ipc::FrameSocket relay_;
  std::deque<std::string> replies_;
  /// Of the messages since the queue was last empty. One large message is no sign of a backlog.
  size_t largestQueued_ = 0;
  /// The process that connected.
  pid_t owner_ = 0;
  std::string error_;
  bool isMisconfigured_ = false;
  bool isInherited_ = false;
};

Connection::Connection() : state_(std::make_unique<State>()) {}
Connection::~Connection() = default;
Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;

void Connection::send(std::string_view message) { state_->send(message); }
std::optional<std::string> Connection::receive() { return state_->receive(); }
std::optional<std::string> Connection::wait() { return state_->wait(); }
bool Connection::isLost() const { return state_->isLost(); }
bool Connection::isMisconfigured() const { return state_->isMisconfigured(); }
bool Connection::isInherited() const { return state_->isInherited(); }

const std::string& Connection::error() const {
  // Notices a fork.
  state_->isLost();
  return state_->error();
}

}  // namespace tierup::sdk

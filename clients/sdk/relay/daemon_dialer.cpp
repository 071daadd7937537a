#include "clients/sdk/relay/daemon_dialer.h"

#include <poll.h>

#include <charconv>
#include <thread>

#include "clients/sdk/transport/ipc/grpc.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "clients/sdk/transport/ipc/standing.h"
#include "clients/sdk/transport/ipc/tls.h"

namespace tierup::relay {
namespace {

std::string logPath(const DaemonAddress& daemon) {
  return daemon.socket.substr(0, daemon.socket.rfind('/')) + "/daemon.log";
}

ipc::Reached startDaemon(const DaemonAddress& daemon) {
  const auto launch = [&] {
    return ipc::Launch{
        .program = daemon.program, .arguments = daemonCommand(daemon), .errorLog = logPath(daemon)};
  };
  const auto deadline = ipc::Clock::now() + std::chrono::seconds(2);
  for (;;) {
    ipc::Reached reached = ipc::connectOrStart(ipc::suitableSockets(daemon.socket), launch);
    if (reached.socket || ipc::Clock::now() > deadline) {
      return reached;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

std::vector<std::string> daemonCommand(const DaemonAddress& daemon) {
  return {daemon.program,
          "--listen",
          "unix:" + ipc::suitableSockets(daemon.socket).back(),
          "--listen-fd",
          std::to_string(ipc::kFirstPassedFd),
          "--idle-exit",
          std::to_string(daemon.idleExit.count())};
}

std::chrono::seconds daemonIdleExit() {
  constexpr uint32_t kUsualSeconds = 300;
  const std::string text = ipc::environmentValue("TIERUP_IDLE_EXIT");
  uint32_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return std::chrono::seconds(value > 0 ? value : kUsualSeconds);
}

void DaemonDialer::startEarly() {
  try {
    if (!ipc::isRemote(address_.socket)) {
      connect();
    }
  } catch (const std::runtime_error&) {
    disconnect();
  }
}

std::shared_ptr<grpc::Channel> DaemonDialer::channel() {
  if (ipc::isRemote(address_.socket)) {
    return channel_ = channel_ ? channel_ : ipc::remoteChannel(address_.socket, address_.tls);
  }
  if (!socket_ || ipc::waitFor(socket_.get(), POLLRDHUP, ipc::Clock::now())) {
    connect();
  }
  if (!channel_) {
    channel_ = ipc::channelOver(socket_);
  }
  return channel_;
}

void DaemonDialer::disconnect() {
  channel_.reset();
  socket_ = {};
}

std::string DaemonDialer::name() const {
  return "the daemon at " + ipc::addressOf(address_.socket) +
         (address_.program.empty() ? "" : " (its log is " + logPath(address_) + ")");
}

void DaemonDialer::connect() {
  disconnect();
  ipc::Reached reached = address_.program.empty()
                             ? ipc::Reached{ipc::connectTo(address_.socket), address_.socket}
                             : startDaemon(address_);
  socket_ = std::move(reached.socket);
  connectedSocket_ = std::move(reached.path);
  if (!socket_) {
    throw std::runtime_error("no daemon listens on unix:" + address_.socket);
  }
}

}  // namespace tierup::relay

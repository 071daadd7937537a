#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/fd.h"

namespace grpc {
class Channel;
}

namespace tierup::relay {

struct DaemonAddress {
  std::string socket;
  /// The program to start if nothing listens there. Empty if that is not the relay's job.
  std::string program;
  /// For a daemon that the relay starts.
  std::chrono::seconds idleExit{};
  /// For one at HOST:PORT.
  ipc::TlsFiles tls;
};

/// The arguments of a daemon that starts on demand.
std::vector<std::string> daemonCommand(const DaemonAddress& daemon);

/// From TIERUP_IDLE_EXIT.
std::chrono::seconds daemonIdleExit();

/// The relay's one connection to its daemon, made anew when it is needed after a loss.
class DaemonDialer {
 public:
  explicit DaemonDialer(DaemonAddress address) : address_(std::move(address)) {}

  /// Has the daemon load while the relay sets up gRPC. Errors are left for `channel` to report.
  void startEarly();
  /// Throws if there is no daemon.
  std::shared_ptr<grpc::Channel> channel();

  /// Reports POLLRDHUP when the daemon has gone. Negative without a local connection.
  [[nodiscard]] int fd() const { return socket_.get(); }
  /// The path that `fd` is connected to, which depends on the daemon's standing.
  [[nodiscard]] const std::string& connectedSocket() const { return connectedSocket_; }
  void disconnect();

  [[nodiscard]] const DaemonAddress& address() const { return address_; }
  /// The daemon, for an error message.
  [[nodiscard]] std::string name() const;

 private:
  void connect();

  DaemonAddress address_;
  ipc::Fd socket_;
  std::string connectedSocket_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace tierup::relay

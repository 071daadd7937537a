#pragma once

#include <functional>
#include <memory>

#include "clients/sdk/transport/ipc/fd.h"
#include "server/admin.pb.h"
#include "server/daemon/options.h"

namespace tierup::server {

class CompileService;

/// Serves tierup.proto and admin.proto on the connections that it is given, and over TLS.
class RpcServer {
 public:
  /// `onStop` is called, on another thread, when a Stop call has been answered.
  /// `port` is HOST:PORT, or empty. Throws if it is unusable, or the identity is.
  RpcServer(CompileService& service, const DaemonOptions& options, const std::string& port,
            std::function<void()> onStop);
  /// Stops the service, and cancels every call.
  ~RpcServer();
  RpcServer(const RpcServer&) = delete;
  RpcServer& operator=(const RpcServer&) = delete;

  /// Takes a non-blocking socket whose peer has been checked.
  void serve(ipc::Fd connection);
  /// The number of the TCP port.
  [[nodiscard]] int port() const;
  admin::Status status();
  /// Why it should get no new clients; empty if it should.
  std::string unreadiness();
  /// Looks at the certificates, and tells gRPC's health service. Handshakes do not depend on it.
  void review();
  /// Takes no more work, and ends each session once it has its replies.
  void drain();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tierup::server

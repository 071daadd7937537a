#pragma once

#include <functional>
#include <memory>

#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::server {

class CompileService;

/// Serves tierup.proto and admin.proto on the connections that it is given.
class RpcServer {
 public:
  /// `onStop` is called, on another thread, when a Stop call has been answered.
  RpcServer(CompileService& service, std::function<void()> onStop);
  /// Stops the service, and cancels every call.
  ~RpcServer();
  RpcServer(const RpcServer&) = delete;
  RpcServer& operator=(const RpcServer&) = delete;

  /// Takes a non-blocking socket whose peer has been checked.
  void serve(ipc::Fd connection);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tierup::server

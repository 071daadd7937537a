// The relay's way to the daemon, for a host that speaks gRPC itself. Neither class survives fork,
// and one thread at a time may use each object.
#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <optional>
#include <string>

namespace tierup {

/// Finds a daemon and checks who it is. Errors are std::runtime_error.
class GrpcClient {
 public:
  /// The daemon that TIERUP_SERVER names.
  GrpcClient();
  /// `unix:PATH`; `HOST:PORT`, with the identity of the TIERUP_TLS variables; or empty for the
  /// user's own daemon, which starts on demand.
  explicit GrpcClient(const std::string& address);
  ~GrpcClient();
  GrpcClient(const GrpcClient&) = delete;
  GrpcClient& operator=(const GrpcClient&) = delete;

  /// For a GrpcSession, or a stub generated from tierup.proto. Ask again for each session: a
  /// channel to a local daemon does not reconnect, but this does.
  std::shared_ptr<grpc::Channel> channel();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One `Compiler.Session` stream of serialized messages. Every call blocks.
class GrpcSession {
 public:
  explicit GrpcSession(const std::shared_ptr<grpc::Channel>& channel);
  /// Cancels a session that is not finished.
  ~GrpcSession();
  GrpcSession(const GrpcSession&) = delete;
  GrpcSession& operator=(const GrpcSession&) = delete;

  /// Sends a ClientMessage. False if the session is over.
  bool send(const std::string& message);
  /// The next Reply, or none if the session is over.
  std::optional<std::string> receive();
  /// Ends the session, dropping the replies not yet received. The status says why it was over.
  grpc::Status finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tierup

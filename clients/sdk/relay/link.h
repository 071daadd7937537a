#pragma once

#include <grpcpp/generic/generic_stub.h>

#include <memory>
#include <mutex>
#include <string>

#include "clients/sdk/relay/daemon_dialer.h"
#include "clients/sdk/transport/ipc/frames.h"

namespace tierup::relay {

/// Carries one VM's socket over one gRPC stream, without looking into the messages.
///
/// Each direction has one message in flight, so a slow reader holds back its own writer and nobody
/// else. When the link is over it shuts its socket down, which the owner sees as an event.
class Link : public std::enable_shared_from_this<Link> {
 public:
  Link(ipc::Fd vm, DaemonDialer& dialer, grpc::CompletionQueue& queue)
      : vm_(std::move(vm)), dialer_(dialer), queue_(queue) {}

  /// Does all that the socket now allows. Only on the thread that owns the dialer.
  void onSocketEvent();
  /// Gives up on the daemon's answer.
  void cancel() { context_.TryCancel(); }

  [[nodiscard]] bool isOver() const;
  /// The peer is `tierup stop`.
  [[nodiscard]] bool asksToStop() const { return asksToStop_; }

 private:
  /// One direction of the stream.
  enum class Flow : uint8_t { Unopened, Ready, Busy, Closed };

  /// A tag that runs a step under the lock, and then whatever that made possible.
  void* then(std::function<void(bool succeeded)> step);
  void advance();
  void open();
  void forwardToDaemon();
  void write(const std::string& message);
  void forwardToVm();
  void finish();
  void end(ipc::FrameKind kind, const std::string& reason);

  mutable std::mutex mutex_;
  ipc::FrameSocket vm_;
  DaemonDialer& dialer_;
  grpc::CompletionQueue& queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer reply_;
  grpc::Status status_;
  std::string daemonName_;
  Flow up_ = Flow::Unopened;
  Flow down_ = Flow::Unopened;
  bool hasEnded_ = false;
  bool isOver_ = false;
  bool asksToStop_ = false;
};

}  // namespace tierup::relay

#pragma once

#include <grpcpp/generic/generic_stub.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "clients/sdk/relay/daemon_dialer.h"
#include "clients/sdk/transport/ipc/rings.h"

namespace tierup::relay {

/// Carries one VM's frames over one gRPC stream, without looking into the messages.
///
/// Each direction has one message in flight, so a slow reader holds back its own writer and nobody
/// else. Any thread may call it.
class Link : public std::enable_shared_from_this<Link> {
 public:
  /// `whenOver` is called once, on any thread.
  Link(std::shared_ptr<ipc::FrameStream> vm, std::function<void()> whenOver)
      : vm_(std::move(vm)), whenOver_(std::move(whenOver)) {}

  /// Starts the stream. A link without one only waits for the VM's end. `process` is the VM's,
  /// if it is known.
  void open(DaemonDialer& dialer, grpc::CompletionQueue& queue, pid_t process = 0);
  /// Sends them once the VM's own messages have gone, if they are news.
  void report(const ipc::Counters& counters);
  /// Does all that the VM's side now allows.
  void onVmEvent();
  /// Gives up on the daemon's answer.
  void cancel() { context_.TryCancel(); }

  /// For the thread that calls `open`.
  [[nodiscard]] bool wasOpened() const { return dialer_ != nullptr; }
  [[nodiscard]] bool isOver() const { return isOver_; }

 private:
  /// One direction of the stream.
  enum class Flow : uint8_t { Unopened, Ready, Busy, Closed };

  /// A tag that runs a step under the lock, and then whatever that made possible.
  void* then(std::function<void(bool succeeded)> step);
  /// Runs a step, and ends the session if that throws.
  void attempt(const std::function<void()>& step);
  void advance();
  void forwardToDaemon();
  void write(const std::string& message);
  void forwardToVm();
  void finish();
  void end(ipc::FrameKind kind, const std::string& reason);

  std::mutex mutex_;
  std::shared_ptr<ipc::FrameStream> vm_;
  std::function<void()> whenOver_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer reply_;
  grpc::Status status_;
  /// Only what never changes is read from it.
  const DaemonDialer* dialer_ = nullptr;
  Flow up_ = Flow::Unopened;
  Flow down_ = Flow::Unopened;
  ipc::Counters counters_{};
  ipc::Counters reported_{};
  /// The description must come first.
  bool hasWritten_ = false;
  bool hasEnded_ = false;
  std::atomic<bool> isOver_ = false;
};

}  // namespace tierup::relay

// What the relay, the daemon and the tool share of gRPC. Never include this in the SDK's libraries.
//
// Calls are generic, so messages are plain bytes, and asynchronous: the callback API of gRPC 1.51
// sleeps for 100 ms whenever it has been idle for a second.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/completion_queue.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/channel_arguments.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/frames.h"

namespace tierup::ipc {

inline constexpr const char* kSessionMethod = "/tierup.wire.Compiler/Session";
/// In a session's metadata: the VM's process id.
inline constexpr const char* kProcessHeader = "tierup-pid";

inline grpc::ByteBuffer toBuffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

inline std::string toString(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  static_cast<void>(buffer.Dump(&slices));
  std::string bytes;
  bytes.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices) {
    bytes.append(slice.begin(), slice.end());
  }
  return bytes;
}

/// How often a client may ask whether a silent daemon is alive.
inline constexpr int kPingIntervalMs = 10'000;

inline grpc::ChannelArguments channelArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageSize);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  return arguments;
}

/// A channel on a copy of a socket whose peer has been checked. It never reconnects.
inline std::shared_ptr<grpc::Channel> channelOver(const Fd& socket) {
  Fd copy = socket.raised();
  if (!copy) {
    throwCannot("copy a socket");
  }
  return grpc::CreateCustomInsecureChannelFromFd("tierupd", copy.release(), channelArguments());
}

using Completion = std::function<void(bool succeeded)>;

/// gRPC orders an operation's start before its completion, but where ThreadSanitizer cannot see.
inline std::atomic<unsigned> handedOver;

/// A tag for an operation, whose completion `runCompletions` calls.
inline void* whenDone(Completion completion) {
  void* tag = std::make_unique<Completion>(std::move(completion)).release();
  handedOver.fetch_add(1, std::memory_order_release);
  return tag;
}

/// Returns once the queue is shut down and empty.
inline void runCompletions(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool succeeded = false;
  while (queue.Next(&tag, &succeeded)) {
    static_cast<void>(handedOver.load(std::memory_order_acquire));
    const std::unique_ptr<Completion> completion(static_cast<Completion*>(tag));
    (*completion)(succeeded);
  }
}

}  // namespace tierup::ipc

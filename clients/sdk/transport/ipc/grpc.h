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

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/frames.h"

namespace tierup::ipc {

inline constexpr const char* kSessionMethod = "/tierup.wire.Compiler/Session";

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

/// A channel on a copy of a socket whose peer has been checked. It never reconnects.
inline std::shared_ptr<grpc::Channel> channelOver(const Fd& socket) {
  Fd copy = socket.raised();
  if (!copy) {
    throwCannot("copy a socket");
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageSize);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  return grpc::CreateCustomInsecureChannelFromFd("tierupd", copy.release(), arguments);
}

using Completion = std::function<void(bool succeeded)>;

/// A tag for an operation, whose completion `runCompletions` calls.
inline void* whenDone(Completion completion) {
  return std::make_unique<Completion>(std::move(completion)).release();
}

/// Returns once the queue is shut down and empty.
inline void runCompletions(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool succeeded = false;
  while (queue.Next(&tag, &succeeded)) {
    const std::unique_ptr<Completion> completion(static_cast<Completion*>(tag));
    (*completion)(succeeded);
  }
}

}  // namespace tierup::ipc

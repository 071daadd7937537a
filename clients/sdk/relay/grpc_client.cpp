#include "clients/sdk/relay/grpc_client.h"

#include <grpcpp/generic/generic_stub.h>

#include "clients/sdk/relay/daemon_dialer.h"
#include "clients/sdk/transport/ipc/grpc.h"
#include "clients/sdk/transport/ipc/process.h"

namespace tierup {
namespace {

relay::DaemonAddress locate(const std::string& address) {
  const std::string socket = ipc::daemonSocket(address);
  return {.socket = socket,
          .program = address.empty() ? ipc::requireProgram(ipc::kDaemonProgram) : "",
          .idleExit = relay::daemonIdleExit(),
          .tls = ipc::isRemote(socket) ? ipc::clientTlsFiles() : ipc::TlsFiles()};
}

}  // namespace

struct GrpcClient::State : relay::DaemonDialer {
  using DaemonDialer::DaemonDialer;
};

GrpcClient::GrpcClient() : GrpcClient(ipc::environmentValue(ipc::kServerVariable)) {}
GrpcClient::GrpcClient(const std::string& address)
    : state_(std::make_unique<State>(locate(address))) {}
GrpcClient::~GrpcClient() = default;

std::shared_ptr<grpc::Channel> GrpcClient::channel() { return state_->channel(); }

struct GrpcSession::State {
  /// Waits for the one operation in flight. True if it succeeded.
  bool await() {
    void* tag = nullptr;
    bool succeeded = false;
    return queue.Next(&tag, &succeeded) && succeeded;
  }

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  bool canSend = false;
  bool canReceive = false;
  std::optional<grpc::Status> status;
};

GrpcSession::GrpcSession(const std::shared_ptr<grpc::Channel>& channel)
    : state_(std::make_unique<State>()) {
  state_->stream =
      grpc::GenericStub(channel).PrepareCall(&state_->context, ipc::kSessionMethod, &state_->queue);
  state_->stream->StartCall(this);
  state_->canSend = state_->canReceive = state_->await();
}

GrpcSession::~GrpcSession() {
  state_->context.TryCancel();
  finish();
}

bool GrpcSession::send(const std::string& message) {
  if (state_->canSend) {
    state_->stream->Write(ipc::toBuffer(message), this);
    state_->canSend = state_->await();
  }
  return state_->canSend;
}

std::optional<std::string> GrpcSession::receive() {
  grpc::ByteBuffer reply;
  if (state_->canReceive) {
    state_->stream->Read(&reply, this);
    state_->canReceive = state_->await();
  }
  return state_->canReceive ? std::optional(ipc::toString(reply)) : std::nullopt;
}

grpc::Status GrpcSession::finish() {
  if (std::exchange(state_->canSend, false)) {
    state_->stream->WritesDone(this);
    state_->await();
  }
  // gRPC holds the status back until every message has been read.
  while (receive()) {
  }
  if (!state_->status) {
    state_->stream->Finish(&state_->status.emplace(), this);
    state_->await();
  }
  return *state_->status;
}

}  // namespace tierup

#include "server/tool/admin_client.h"

#include <grpcpp/generic/generic_stub.h>

#include "clients/sdk/transport/ipc/grpc.h"
#include "clients/sdk/transport/ipc/socket.h"

namespace tierup::server {

std::optional<admin::Status> callDaemon(const std::string& socket, const char* method) {
  const ipc::Fd connection = ipc::connectTo(socket);
  if (!connection) {
    return std::nullopt;
  }
  // Never shut down: that can take gRPC seconds, and the tool is about to exit.
  grpc_init();
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kAdminTimeout);
  grpc::GenericStub stub(ipc::channelOver(connection));
  const auto call = stub.PrepareUnaryCall(&context, method, ipc::toBuffer(""), &queue);
  grpc::ByteBuffer answer;
  grpc::Status result;
  call->StartCall();
  call->Finish(&answer, &result, ipc::whenDone([&](bool) { queue.Shutdown(); }));
  ipc::runCompletions(queue);

  admin::Status status;
  if (!result.ok() || !status.ParseFromString(ipc::toString(answer))) {
    throw std::runtime_error("the daemon at unix:" + socket +
                             " does not answer: " + result.error_message());
  }
  return status;
}

}  // namespace tierup::server

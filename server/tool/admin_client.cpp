#include "server/tool/admin_client.h"

#include <grpcpp/generic/generic_stub.h>

#include <csignal>

#include "clients/sdk/transport/ipc/grpc.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "clients/sdk/transport/ipc/tls.h"
#include "clients/sdk/transport/ipc/tls_diagnosis.h"
#include "server/admin_methods.h"

namespace tierup::server {

std::shared_ptr<grpc::Channel> openChannel(const std::string& socket) {
  const ipc::Fd connection = ipc::isRemote(socket) ? ipc::Fd() : ipc::connectTo(socket);
  if (!connection && !ipc::isRemote(socket)) {
    return nullptr;
  }
  // Never shut down: that can take gRPC seconds, and the tool is about to exit.
  grpc_init();
  return connection ? ipc::channelOver(connection)
                    : ipc::remoteChannel(socket, ipc::clientTlsFiles());
}

std::optional<admin::Status> callDaemon(const std::string& socket, const char* method) {
  admin::Status status;
  return callDaemon(socket, method, status) ? std::optional(status) : std::nullopt;
}

bool callDaemon(const std::string& socket, const char* method, google::protobuf::Message& message) {
  const std::shared_ptr<grpc::Channel> channel = openChannel(socket);
  if (!channel) {
    return false;
  }
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  constexpr std::chrono::seconds kPurgeTimeout{600};
  context.set_deadline(
      std::chrono::system_clock::now() +
      (std::string_view(method) == kClearSharedCacheMethod ? kPurgeTimeout : kAdminTimeout));
  grpc::GenericStub stub(channel);
  const auto call = stub.PrepareUnaryCall(&context, method, ipc::toBuffer(""), &queue);
  grpc::ByteBuffer answer;
  grpc::Status result;
  call->StartCall();
  call->Finish(&answer, &result, ipc::whenDone([&](bool) { queue.Shutdown(); }));
  ipc::runCompletions(queue);

  if (ipc::isRemote(socket) && ipc::wasTurnedAway(result.error_message())) {
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    if (const std::optional<std::string> fault = ipc::diagnoseTls(socket, ipc::clientTlsFiles())) {
      throw std::runtime_error(*fault);
    }
  }
  if (!result.ok() || !message.ParseFromString(ipc::toString(answer))) {
    if (result.error_code() == grpc::DEADLINE_EXCEEDED) {
      throw NoAnswer("the daemon at " + ipc::addressOf(socket) + " does not answer in time");
    }
    const bool isRefusal = result.error_code() == grpc::PERMISSION_DENIED ||
                           result.error_code() == grpc::FAILED_PRECONDITION ||
                           result.error_code() == grpc::UNIMPLEMENTED;
    throw std::runtime_error("the daemon at " + ipc::addressOf(socket) +
                             (isRefusal ? " refuses: " : " does not answer: ") +
                             result.error_message());
  }
  return true;
}

}  // namespace tierup::server

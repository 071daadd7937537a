#include "server/daemon/rpc_server.h"

#include <fmt/format.h>
#include <grpcpp/alarm.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <grpcpp/support/method_handler.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ratio>
#include <thread>

#include "clients/sdk/transport/ipc/grpc.h"
#include "regions/invalid_input.h"
#include "server/admin_methods.h"
#include "server/daemon/caller.h"
#include "server/daemon/certificates.h"
#include "server/daemon/server_credentials.h"
#include "server/daemon/session_call.h"

namespace tierup::server {
namespace {

/// Reflection lists only the services that have a method of their own, and ours are generic.
class Listing : public grpc::Service {
 public:
  explicit Listing(const char* unusedMethod) {
    AddMethod(new grpc::internal::RpcServiceMethod(unusedMethod,
                                                   grpc::internal::RpcMethod::BIDI_STREAMING,
                                                   new grpc::internal::UnknownMethodHandler("")));
  }
};

int millisecondsOf(double seconds) {
  return static_cast<int>(
      std::min<double>(std::ceil(seconds * std::milli::den), std::numeric_limits<int>::max()));
}

/// For messages. With two, one slow selection does not hold all up.
unsigned messageThreads() { return std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U); }

}  // namespace

class RpcServer::Impl {
 public:
  Impl(CompileService& service, const DaemonOptions& options, const std::string& port,
       std::function<void()> onStop)
      : service_(service), onStop_(std::move(onStop)) {
    // Nobody probes a daemon that starts on demand, and it must be quick to.
    const bool isOperated = options.listenFd < 0;
    if (isOperated) {
      grpc::EnableDefaultHealthCheckService(true);
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    }
    grpc::ServerBuilder builder;
    if (isOperated) {
      builder.RegisterService(&compiler_).RegisterService(&admin_);
    }
    if (!port.empty()) {
      credentials_ = credentialsOf(certificates_.emplace(options.tls));
      builder.AddListeningPort(port, credentials_, &port_);
    }
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               ipc::kPingIntervalMs / 2);
    // The sessions of a machine that has vanished must not stay.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 6 * ipc::kPingIntervalMs);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    // A client looks the daemon's name up again only when it loses a connection.
    if (options.connectionAgeSeconds > 0) {
      builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                                 millisecondsOf(options.connectionAgeSeconds));
      builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS,
                                 millisecondsOf(options.drainSeconds));
    }
    builder.RegisterAsyncGenericService(&calls_);
    builder.SetMaxReceiveMessageSize(ipc::kMaxMessageSize);
    // It would widen every stream's window to megabytes, which unread messages then fill.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) {
      throw std::runtime_error(port.empty() ? "cannot start gRPC"
                                            : "cannot listen on " + port +
                                                  ": the port is in use, or the host is another");
    }
    review();
    keepsQueueOpen_ = {nullptr, [this](void*) { queue_->Shutdown(); }};
    awaitCall(keepsQueueOpen_);
    // One more is the spare of `turns_`, and one is always free for gRPC.
    for (unsigned i = 0; i < messageThreads() + 2; ++i) {
      threads_.emplace_back([this] { ipc::runCompletions(*queue_); });
    }
  }

  ~Impl() {
    service_.stop();
    {
      const std::scoped_lock lock(mutex_);
      isStopping_ = true;
    }
    server_->Shutdown(std::chrono::system_clock::now());
    keepsQueueOpen_.reset();
    threads_.clear();
  }

  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  void serve(ipc::Fd connection) {
    grpc::AddInsecureChannelFromFd(server_.get(), connection.release());
  }

  [[nodiscard]] int port() const { return port_; }

  admin::Status status(const std::optional<std::string>& viewer = std::nullopt) {
    admin::Status status = service_.status(viewer);
    if (certificates_) {
      certificates_->describe(*status.mutable_tls());
    }
    return status;
  }

  std::string unreadiness() {
    if (service_.isDraining()) {
      return "draining";
    }
    return certificates_ && certificates_->hasExpired() ? "the certificate has expired" : "";
  }

  void review() {
    const bool isReady = unreadiness().empty();
    grpc::HealthCheckServiceInterface* health = server_->GetHealthCheckService();
    if (health != nullptr && std::exchange(wasReady_, isReady) != isReady) {
      health->SetServingStatus("", isReady);
      health->SetServingStatus("tierup.wire.Compiler", isReady);
    }
  }

  void drain() {
    service_.drain();
    if (grpc::HealthCheckServiceInterface* health = server_->GetHealthCheckService()) {
      health->Shutdown();
    }
    std::unique_lock lock(mutex_);
    const auto sessions = std::exchange(sessions_, {});
    lock.unlock();
    for (const std::weak_ptr<SessionCall>& each : sessions) {
      if (const std::shared_ptr<SessionCall> session = each.lock()) {
        session->drain();
      }
    }
  }

 private:
  void awaitCall(const std::shared_ptr<void>& keepsQueueOpen) {
    const std::scoped_lock lock(mutex_);
    if (isStopping_) {
      return;
    }
    const auto call = std::make_shared<Call>();
    call->keepsQueueOpen = keepsQueueOpen;
    calls_.RequestCall(&call->context, &call->stream, queue_.get(), queue_.get(),
                       ipc::whenDone([this, call](bool arrived) {
                         awaitCall(call->keepsQueueOpen);
                         if (arrived) {
                           dispatch(call);
                         }
                       }));
  }

  void dispatch(const std::shared_ptr<Call>& call) {
    const std::string& method = call->context.method();
    const Caller caller = callerOf(call->context);
    const bool isLook = method == kGetStatusMethod || method == kListProgramsMethod;
    if (method == ipc::kSessionMethod) {
      openSession(call, caller);
    } else if (!isLook && method != kClearCacheMethod && method != kClearSharedCacheMethod &&
               method != kStopMethod) {
      refuse(call, grpc::UNIMPLEMENTED, "this version of tierupd has no such method");
    } else if (!isLook && !caller.tenant.empty()) {
      refuse(call, grpc::PERMISSION_DENIED, "that is allowed only on the daemon's Unix socket");
    } else {
      const auto viewer = caller.tenant.empty() ? std::nullopt : std::optional(caller.tenant);
      call->stream.Read(&call->incoming,
                        ipc::whenDone([=, this](bool) { administer(call, viewer); }));
    }
  }

  static void refuse(const std::shared_ptr<Call>& call, grpc::StatusCode code, const char* text) {
    call->stream.Finish({code, text}, ipc::whenDone([call](bool) {}));
  }

  void openSession(const std::shared_ptr<Call>& call, const Caller& caller) try {
    // Not make_shared: its memory would last as long as the weak pointer.
    const std::shared_ptr<SessionCall> session(
        new SessionCall(call, std::make_unique<Session>(service_, caller), turns_));
    std::unique_lock lock(mutex_);
    if (sessions_.size() == sessions_.capacity()) {
      std::erase_if(sessions_, [](const auto& each) { return each.expired(); });
      sessions_.reserve(2 * sessions_.size());
    }
    sessions_.push_back(session);
    lock.unlock();
    service_.isDraining() ? session->drain() : session->start();
  } catch (const InvalidInput& fault) {
    refuse(call, grpc::RESOURCE_EXHAUSTED, fault.what());
  }

  void administer(const std::shared_ptr<Call>& call, const std::optional<std::string>& viewer) {
    if (call->context.method() == kListProgramsMethod) {
      return reply(call, service_.roster().programs(viewer));
    }
    if (call->context.method() == kClearSharedCacheMethod) {
      return clearSharedCache(call);
    }
    const admin::Status before = status(viewer);
    if (call->context.method() == kClearCacheMethod) {
      service_.clearCache();
    }
    reply(call, before);
  }

  /// The shared cache goes first, or it would fill the other again.
  void clearSharedCache(const std::shared_ptr<Call>& call) {
    SharedCache* shared = service_.sharedCache();
    if (shared == nullptr) {
      return refuse(call, grpc::FAILED_PRECONDITION, "it has no shared cache");
    }
    shared->purge([this, call](uint64_t entries, const std::string& problem) {
      if (!problem.empty()) {
        const std::string text = fmt::format("its shared cache fails: {:?}", problem);
        return refuse(call, grpc::FAILED_PRECONDITION, text.c_str());
      }
      // The shared cache's thread must not wait for the disk.
      const auto alarm = std::make_shared<grpc::Alarm>();
      alarm->Set(queue_.get(), std::chrono::system_clock::now(),
                 ipc::whenDone([this, call, entries, alarm](bool) {
                   admin::Status before = status();
                   before.mutable_cache()->set_shared_entries(entries);
                   service_.clearCache();
                   reply(call, before);
                 }));
    });
  }

  void reply(const std::shared_ptr<Call>& call, const google::protobuf::Message& answer) {
    call->stream.WriteAndFinish(ipc::toBuffer(answer.SerializeAsString()), {}, grpc::Status::OK,
                                ipc::whenDone([this, call](bool) {
                                  if (call->context.method() == kStopMethod) {
                                    onStop_();
                                  }
                                }));
  }

  CompileService& service_;
  std::function<void()> onStop_;
  MessageTurns turns_{messageThreads()};
  grpc::AsyncGenericService calls_;
  Listing compiler_{"/tierup.wire.Compiler/_"};
  Listing admin_{"/tierup.admin.Admin/_"};
  int port_ = 0;
  std::optional<Certificates> certificates_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  bool wasReady_ = false;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  /// Shuts the queue down when its last copy goes, after which no operation can start.
  std::shared_ptr<void> keepsQueueOpen_;
  std::vector<std::jthread> threads_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<SessionCall>> sessions_;
  bool isStopping_ = false;
};

RpcServer::RpcServer(CompileService& service, const DaemonOptions& options, const std::string& port,
                     std::function<void()> onStop)
    : impl_(std::make_unique<Impl>(service, options, port, std::move(onStop))) {}

RpcServer::~RpcServer() = default;

void RpcServer::serve(ipc::Fd connection) { impl_->serve(std::move(connection)); }

int RpcServer::port() const { return impl_->port(); }

admin::Status RpcServer::status() { return impl_->status(); }

std::string RpcServer::unreadiness() { return impl_->unreadiness(); }

void RpcServer::review() { impl_->review(); }

void RpcServer::drain() { impl_->drain(); }

}  // namespace tierup::server

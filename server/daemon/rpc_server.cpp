#include "server/daemon/rpc_server.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <thread>

#include "clients/sdk/transport/ipc/grpc.h"
#include "regions/invalid_input.h"
#include "server/admin_methods.h"
#include "server/daemon/session.h"

namespace tierup::server {
namespace {

/// With this many replies owed or unsent, a session's messages are left unread.
constexpr int64_t kMaxUnanswered = 256;

/// A call of any method. The operations in flight on it keep it alive.
struct Call {
  /// Dropped last: the queue must outlive every call.
  std::shared_ptr<void> keepsQueueOpen;
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
  grpc::ByteBuffer incoming;
};

/// Pumps a Session's messages. One read and one write are in flight at most, so the session itself
/// needs no lock.
class SessionCall : public std::enable_shared_from_this<SessionCall> {
 public:
  SessionCall(std::shared_ptr<Call> call, CompileService& service)
      : call_(std::move(call)), session_(std::make_unique<Session>(service)) {}

  void start() {
    const std::scoped_lock lock(mutex_);
    advance();
  }

 private:
  void advance() {
    if (isFinished_) {
      return;
    }
    const auto self = shared_from_this();
    if (!isWriting_ && !outbox_.empty()) {
      isWriting_ = true;
      call_->stream.Write(ipc::toBuffer(outbox_.front()),
                          ipc::whenDone([self](bool) { self->onWritten(); }));
    }
    if (!status_ && !isReading_ && owed_ + std::ssize(outbox_) < kMaxUnanswered) {
      isReading_ = true;
      call_->stream.Read(&call_->incoming,
                         ipc::whenDone([self](bool arrived) { self->onRead(arrived); }));
    }
    if (status_ && outbox_.empty() && (owed_ == 0 || !status_->ok())) {
      isFinished_ = true;
      call_->stream.Finish(*status_, ipc::whenDone([self](bool) {}));
    }
  }

  void onRead(bool arrived) {
    std::optional<grpc::Status> status;
    bool isRequest = false;
    try {
      if (arrived) {
        isRequest = session_->handle(
            ipc::toString(call_->incoming),
            [self = shared_from_this()](std::string reply) { self->onReply(std::move(reply)); });
      } else {
        status = grpc::Status::OK;
      }
    } catch (const InvalidInput& fault) {
      status.emplace(fault.isLimit ? grpc::RESOURCE_EXHAUSTED : grpc::INVALID_ARGUMENT,
                     shortened(fault.what()));
    } catch (const std::exception& fault) {
      status.emplace(grpc::INTERNAL, shortened(fault.what()));
    }
    if (status) {
      session_.reset();
    }
    const std::scoped_lock lock(mutex_);
    isReading_ = false;
    owed_ += isRequest ? 1 : 0;
    status_ = std::move(status);
    advance();
  }

  void onReply(std::string reply) {
    const std::scoped_lock lock(mutex_);
    --owed_;
    outbox_.push_back(std::move(reply));
    advance();
  }

  void onWritten() {
    const std::scoped_lock lock(mutex_);
    isWriting_ = false;
    outbox_.pop_front();
    advance();
  }

  /// A status travels in a header, and one over 8 KB is lost.
  static std::string shortened(std::string_view text) {
    constexpr size_t kMaxSize = 2000;
    return std::string(text.substr(0, kMaxSize));
  }

  std::shared_ptr<Call> call_;
  std::unique_ptr<Session> session_;

  std::mutex mutex_;
  std::deque<std::string> outbox_;
  /// Replies that have yet to reach the outbox; -1 for a moment if one is quicker than its count.
  int64_t owed_ = 0;
  /// Set once no more messages will be read.
  std::optional<grpc::Status> status_;
  bool isReading_ = false;
  bool isWriting_ = false;
  bool isFinished_ = false;
};

}  // namespace

class RpcServer::Impl {
 public:
  Impl(CompileService& service, std::function<void()> onStop)
      : service_(service), onStop_(std::move(onStop)) {
    grpc::ServerBuilder builder;
    builder.RegisterAsyncGenericService(&calls_);
    builder.SetMaxReceiveMessageSize(ipc::kMaxMessageSize);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) {
      throw std::runtime_error("cannot start gRPC");
    }
    keepsQueueOpen_ = {nullptr, [this](void*) { queue_->Shutdown(); }};
    awaitCall(keepsQueueOpen_);
    // These threads also select regions, so one slow selection must not be able to hold all up.
    const unsigned count = std::clamp(std::thread::hardware_concurrency() / 2, 2U, 8U);
    for (unsigned i = 0; i < count; ++i) {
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
    if (method == ipc::kSessionMethod) {
      std::make_shared<SessionCall>(call, service_)->start();
    } else if (method == kGetStatusMethod || method == kClearCacheMethod || method == kStopMethod) {
      call->stream.Read(&call->incoming, ipc::whenDone([this, call](bool) { administer(call); }));
    } else {
      call->stream.Finish({grpc::UNIMPLEMENTED, "this version of tierupd has no such method"},
                          ipc::whenDone([call](bool) {}));
    }
  }

  void administer(const std::shared_ptr<Call>& call) {
    const std::string status = service_.status().SerializeAsString();
    if (call->context.method() == kClearCacheMethod) {
      service_.clearCache();
    }
    call->stream.WriteAndFinish(ipc::toBuffer(status), {}, grpc::Status::OK,
                                ipc::whenDone([this, call](bool) {
                                  if (call->context.method() == kStopMethod) {
                                    onStop_();
                                  }
                                }));
  }

  CompileService& service_;
  std::function<void()> onStop_;
  grpc::AsyncGenericService calls_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  /// Shuts the queue down when its last copy goes, after which no operation can start.
  std::shared_ptr<void> keepsQueueOpen_;
  std::vector<std::jthread> threads_;
  std::mutex mutex_;
  bool isStopping_ = false;
};

RpcServer::RpcServer(CompileService& service, std::function<void()> onStop)
    : impl_(std::make_unique<Impl>(service, std::move(onStop))) {}

RpcServer::~RpcServer() = default;

void RpcServer::serve(ipc::Fd connection) { impl_->serve(std::move(connection)); }

}  // namespace tierup::server

#include "server/daemon/session_call.h"

#include "clients/sdk/transport/ipc/grpc.h"
#include "regions/invalid_input.h"

namespace tierup::server {
namespace {

/// With this many replies owed or unsent, a session's messages are left unread.
constexpr int64_t kMaxUnanswered = 256;

/// A status travels in a header, and one over 8 KB is lost.
std::string shortened(std::string_view text) {
  constexpr size_t kMaxSize = 2000;
  return std::string(text.substr(0, kMaxSize));
}

}  // namespace

void SessionCall::start() {
  const std::scoped_lock lock(mutex_);
  advance();
}

void SessionCall::drain() {
  const std::scoped_lock lock(mutex_);
  isDraining_ = true;
  advance();
}

void SessionCall::advance() {
  if (isFinished_) {
    return;
  }
  const auto self = shared_from_this();
  if (!isWriting_ && !outbox_.empty()) {
    isWriting_ = true;
    call_->stream.Write(ipc::toBuffer(outbox_.front()),
                        ipc::whenDone([self](bool) { self->onWritten(); }));
  }
  if (!status_ && !isDraining_ && !isReading_ && owed_ + std::ssize(outbox_) < kMaxUnanswered) {
    isReading_ = true;
    call_->stream.Read(&call_->incoming, ipc::whenDone([self](bool arrived) {
      self->turns_.run(self->tenantTag_, [=] { self->onRead(arrived); });
    }));
  }
  if ((status_ || isDraining_) && outbox_.empty() && (owed_ == 0 || (status_ && !status_->ok()))) {
    isFinished_ = true;
    call_->stream.Finish(status_.value_or(grpc::Status(grpc::UNAVAILABLE, "it is shutting down")),
                         ipc::whenDone([self](bool) {}));
  }
}

void SessionCall::onRead(bool arrived) {
  std::optional<grpc::Status> status;
  bool isRequest = false;
  try {
    if (arrived) {
      const std::string message = ipc::toString(call_->incoming);
      call_->incoming.Clear();
      isRequest = session_->handle(message, [self = shared_from_this()](std::string reply) {
        self->onReply(std::move(reply));
      });
    } else {
      status = grpc::Status::OK;
    }
  } catch (const Mismatch& fault) {
    status.emplace(grpc::FAILED_PRECONDITION, shortened(fault.what()));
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

void SessionCall::onReply(std::string reply) {
  const std::scoped_lock lock(mutex_);
  --owed_;
  outbox_.push_back(std::move(reply));
  advance();
}

void SessionCall::onWritten() {
  const std::scoped_lock lock(mutex_);
  isWriting_ = false;
  outbox_.pop_front();
  advance();
}

}  // namespace tierup::server

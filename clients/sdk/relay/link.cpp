#include "clients/sdk/relay/link.h"

#include "clients/sdk/transport/ipc/grpc.h"

namespace tierup::relay {
namespace {

std::string describe(const grpc::Status& status, const std::string& daemon) {
  switch (status.error_code()) {
    case grpc::StatusCode::OK:
      return "the daemon ended the session";
    case grpc::StatusCode::INVALID_ARGUMENT:
      return "the daemon refused a message (INVALID_ARGUMENT): " + status.error_message();
    case grpc::StatusCode::RESOURCE_EXHAUSTED:
      return "the daemon refused a message (RESOURCE_EXHAUSTED): " + status.error_message();
    case grpc::StatusCode::FAILED_PRECONDITION:
    case grpc::StatusCode::UNAUTHENTICATED:
      return daemon + " cannot serve this client: " + status.error_message();
    default:
      return "lost " + daemon + ": " + status.error_message();
  }
}

/// Whether trying again cannot help, so that the user must be told.
bool isFinal(const grpc::Status& status) {
  const auto mentions = [&](const char* text) {
    return status.error_message().find(text) != std::string::npos;
  };
  return status.error_code() == grpc::StatusCode::INVALID_ARGUMENT ||
         status.error_code() == grpc::StatusCode::FAILED_PRECONDITION ||
         status.error_code() == grpc::StatusCode::UNAUTHENTICATED ||
         // gRPC has no code for a daemon whose certificate is wrong.
         mentions("Ssl handshake failed") || mentions("is not in peer certificate");
}

}  // namespace

void Link::open(DaemonDialer& dialer, grpc::CompletionQueue& queue) {
  const std::scoped_lock lock(mutex_);
  attempt([&] {
    daemonName_ = dialer.name();
    stream_ =
        grpc::GenericStub(dialer.channel()).PrepareCall(&context_, ipc::kSessionMethod, &queue);
    up_ = Flow::Busy;
    stream_->StartCall(then([this](bool started) {
      if (started) {
        up_ = down_ = Flow::Ready;
      } else {
        finish();
      }
    }));
  });
}

void Link::onVmEvent() {
  const std::scoped_lock lock(mutex_);
  advance();
}

void* Link::then(std::function<void(bool)> step) {
  return ipc::whenDone([self = shared_from_this(), step = std::move(step)](bool succeeded) {
    const std::scoped_lock lock(self->mutex_);
    step(succeeded);
    self->advance();
  });
}

void Link::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const ipc::Misconfiguration& fault) {
    end(ipc::FrameKind::Refused, fault.what());
  } catch (const std::runtime_error& fault) {
    end(ipc::FrameKind::Ended, fault.what());
  }
}

void Link::advance() {
  attempt([&] {
    if (up_ == Flow::Ready) {
      forwardToDaemon();
    } else if (up_ == Flow::Unopened && (vm_->next() || vm_->hasEnded())) {
      end(ipc::FrameKind::Ended, "no session was asked for");
    }
  });
  forwardToVm();
}

void Link::forwardToDaemon() {
  if (const std::optional<ipc::Frame> frame = vm_->next()) {
    if (frame->kind != ipc::FrameKind::Message) {
      throw std::runtime_error("the relay got a frame of an unknown kind");
    }
    write(frame->payload);
  } else if (vm_->hasEnded()) {
    // Not a cancellation, which could overtake the last requests.
    up_ = Flow::Closed;
    stream_->WritesDone(then([](bool) {}));
  }
}

void Link::write(const std::string& message) {
  up_ = Flow::Busy;
  stream_->Write(ipc::toBuffer(message), then([this](bool written) {
                   up_ = written && up_ == Flow::Busy ? Flow::Ready : Flow::Closed;
                 }));
}

void Link::forwardToVm() {
  vm_->flush();
  if (vm_->queuedBytes() > 0) {
    return;
  }
  if (hasEnded_) {
    if (!isOver_.exchange(true)) {
      whenOver_();
    }
  } else if (down_ == Flow::Ready) {
    down_ = Flow::Busy;
    stream_->Read(&reply_, then([this](bool arrived) {
      if (!arrived) {
        finish();
      } else if (!hasEnded_) {
        vm_->queue(ipc::FrameKind::Message, ipc::toString(reply_));
        down_ = Flow::Ready;
      }
    }));
  }
}

void Link::finish() {
  up_ = down_ = Flow::Closed;
  stream_->Finish(&status_, then([this](bool) {
    end(isFinal(status_) ? ipc::FrameKind::Refused : ipc::FrameKind::Ended,
        describe(status_, daemonName_));
  }));
}

void Link::end(ipc::FrameKind kind, const std::string& reason) {
  if (!std::exchange(hasEnded_, true)) {
    up_ = down_ = Flow::Closed;
    vm_->queue(kind, reason);
    cancel();
  }
}

}  // namespace tierup::relay

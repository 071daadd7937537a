#include "clients/sdk/relay/link.h"

#include <protozero/pbf_writer.hpp>

#include "clients/sdk/transport/ipc/grpc.h"
#include "clients/sdk/transport/ipc/tls.h"
#include "clients/sdk/transport/ipc/tls_diagnosis.h"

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
  return status.error_code() == grpc::StatusCode::INVALID_ARGUMENT ||
         status.error_code() == grpc::StatusCode::FAILED_PRECONDITION ||
         status.error_code() == grpc::StatusCode::UNAUTHENTICATED;
}

/// The relay has one daemon and one thread for completions, and all its VMs fail alike. So one
/// handshake answers for a second's failures.
std::optional<std::string> certificateFault(const grpc::Status& status,
                                            const DaemonAddress& daemon) {
  static ipc::Clock::time_point validUntil;
  static std::optional<std::string> fault;
  if (!ipc::isRemote(daemon.socket) || !ipc::wasTurnedAway(status.error_message())) {
    return std::nullopt;
  }
  if (ipc::Clock::now() >= validUntil) {
    fault = ipc::diagnoseTls(daemon.socket, daemon.tls);
    validUntil = ipc::Clock::now() + std::chrono::seconds(1);
  }
  return fault;
}

/// A ClientMessage of tierup.proto.
std::string encodeReport(const ipc::Counters& counters) {
  constexpr protozero::pbf_tag_type kReportField = 9;
  std::string report;
  protozero::pbf_writer fields(report);
  for (protozero::pbf_tag_type field = 1; const uint64_t counter : counters) {
    fields.add_uint64(field++, counter);
  }
  std::string message;
  protozero::pbf_writer(message).add_message(kReportField, report);
  return message;
}

}  // namespace

void Link::open(DaemonDialer& dialer, grpc::CompletionQueue& queue, pid_t process) {
  const std::scoped_lock lock(mutex_);
  attempt([&] {
    dialer_ = &dialer;
    context_.AddMetadata(ipc::kProcessHeader, std::to_string(process));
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

void Link::report(const ipc::Counters& counters) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(counters_, counters) != counters) {
    advance();
  }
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
  } catch (const ipc::UnusableCertificate& fault) {
    end(ipc::FrameKind::Untrusted, fault.what());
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
  } else if (hasWritten_ && counters_ != reported_) {
    reported_ = counters_;
    write(encodeReport(reported_));
  }
}

void Link::write(const std::string& message) {
  hasWritten_ = true;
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
    if (const std::optional<std::string> fault = certificateFault(status_, dialer_->address())) {
      return end(ipc::FrameKind::Untrusted, *fault);
    }
    end(isFinal(status_) ? ipc::FrameKind::Refused : ipc::FrameKind::Ended,
        describe(status_, dialer_->name()));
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

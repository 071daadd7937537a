// Pumps a Session's messages over its gRPC stream.
#pragma once

#include <grpcpp/generic/async_generic_service.h>

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "server/daemon/message_turns.h"
#include "server/daemon/session.h"

namespace tierup::server {

/// A call of any method. The operations in flight on it keep it alive.
struct Call {
  /// Dropped last: the queue must outlive every call.
  std::shared_ptr<void> keepsQueueOpen;
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
  grpc::ByteBuffer incoming;
};

/// One read and one write are in flight at most, so the session itself needs no lock.
class SessionCall : public std::enable_shared_from_this<SessionCall> {
 public:
  SessionCall(std::shared_ptr<Call> call, std::unique_ptr<Session> session, MessageTurns& turns)
      : call_(std::move(call)),
        session_(std::move(session)),
        tenantTag_(session_->tenantTag()),
        turns_(turns) {}

  void start();
  /// Ends the stream, for another daemon to take over, once no reply is owed.
  void drain();

 private:
  void advance();
  void onRead(bool arrived);
  void onReply(std::string reply);
  void onWritten();

  std::shared_ptr<Call> call_;
  std::unique_ptr<Session> session_;
  const std::string tenantTag_;
  MessageTurns& turns_;

  std::mutex mutex_;
  std::deque<std::string> outbox_;
  /// Replies that have yet to reach the outbox; -1 for a moment if one is quicker than its count.
  int64_t owed_ = 0;
  /// Set once no more messages will be read.
  std::optional<grpc::Status> status_;
  bool isReading_ = false;
  bool isWriting_ = false;
  bool isDraining_ = false;
  bool isFinished_ = false;
};

}  // namespace tierup::server

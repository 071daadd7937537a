#pragma once

#include <functional>
#include <string>

#include "server/client_model.h"
#include "server/daemon/compile_service.h"
#include "server/daemon/notebook.h"

namespace tierup::server {

/// Takes a serialized Reply: on any thread, and perhaps after the session is gone.
using ReplySink = std::function<void(std::string)>;

/// One client of tierup.proto's Session, apart from how its messages travel.
class Session {
 public:
  /// Throws InvalidInput if there are too many clients.
  Session(CompileService& service, std::string tenant)
      : service_(service), tenant_(std::move(tenant)), id_(service.arrive()) {}
  /// Requests that are unanswered lose their priority.
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Takes a serialized ClientMessage. True if it has a reply, which goes to the sink.
  /// Throws InvalidInput, after which the session must end.
  bool handle(const std::string& message, const ReplySink& sink);

 private:
  bool apply(const wire::ClientMessage& message, const ReplySink& sink);
  void recall(const wire::Recall& recall, const ReplySink& sink);
  void answer(const Request& request, const ReplySink& sink);

  CompileService& service_;
  std::string tenant_;
  ClientId id_;
  ClientModel model_;
  CompileService::Target target_;
  std::optional<Notebook> notebook_;
};

}  // namespace tierup::server

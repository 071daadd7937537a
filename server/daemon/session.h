#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "server/client_model.h"
#include "server/daemon/compile_service.h"

namespace tierup::wire {
class Promote;
class Report;
}  // namespace tierup::wire

namespace tierup::server {

/// Takes a serialized Reply: on any thread, and perhaps after the session is gone.
using ReplySink = std::function<void(std::string)>;

/// One client of tierup.proto's Session, apart from how its messages travel.
class Session {
 public:
  /// Throws InvalidInput if there are too many clients.
  Session(CompileService& service, const Caller& caller)
      : service_(service), client_(service.arrive(caller)), id_(client_->id) {}
  /// Requests that are unanswered lose their priority, and idle time gets the profiles.
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Takes a serialized ClientMessage. True if it has a reply, which goes to the sink.
  /// Throws InvalidInput, after which the session must end.
  bool handle(const std::string& message, const ReplySink& sink);
  [[nodiscard]] const std::string& tenantTag() const { return client_->tenant->tag; }

 private:
  /// All that a reply says about a region.
  struct Subject {
    std::string function;
    uint32_t offset = 0;
    uint32_t size = 0;
    std::vector<uint32_t> functions;
    std::vector<uint32_t> symbols;
  };
  struct Promotable {
    Subject subject;
    std::shared_ptr<const Order> order;
  };
  struct PendingReply;
  static constexpr size_t kPromotableBytes = size_t{16} << 20U;

  bool apply(const std::string& bytes, const ReplySink& sink);
  void describe(const wire::VmDescription& description);
  void report(const wire::Report& report);
  /// Counts a request, until the result is called.
  PendingReply expectReply(uint64_t id, Subject subject, const ReplySink& sink);
  void recall(const wire::Recall& recall, const ReplySink& sink);
  void addNote(const wire::Note& note);
  [[nodiscard]] std::string keyOfBook(const std::string& name) const;
  void answer(const Request& request, const ReplySink& sink);
  void promote(const wire::Promote& promotion, const ReplySink& sink);
  void remember(const Request& request);
  void forget(uint32_t function);

  CompileService& service_;
  std::shared_ptr<Roster::Client> client_;
  ClientId id_;
  /// Null until the description.
  std::shared_ptr<ProfilePool> pool_;
  ClientModel model_;
  Target target_;
  /// By function and offset, the last request of each site.
  std::map<std::pair<uint32_t, uint32_t>, Request> sites_;
  /// By the id of its request.
  LruCache<Promotable> promotable_{kPromotableBytes};
  /// Such a client asks only for part of the optimized code that the next one can use.
  bool usesFirstTier_ = false;
  std::optional<std::string> lastRecalled_;
};

}  // namespace tierup::server

#include "server/daemon/session.h"

#include <spdlog/spdlog.h>

#include "proto/tierup.pb.h"
#include "regions/invalid_input.h"
#include "regions/select.h"
#include "server/cache/seal.h"
#include "server/stopwatch.h"

namespace tierup::server {
namespace {

uint64_t number(ClientId id) { return static_cast<uint64_t>(id); }

void requireOurMachine(const std::string& triple) {
  if (!triple.starts_with("x86_64-") || triple.find("linux") == std::string::npos) {
    throw Mismatch("description.triple: the client is " + triple +
                   ", and this daemon compiles only for x86-64 Linux");
  }
}

/// Turns a request's outcome into its reply and a line of the log.
struct PendingReply {
  ReplySink sink;
  Latencies* latencies = nullptr;
  wire::Reply reply;
  ClientId client{};
  std::string function;
  uint32_t offset = 0;
  uint32_t regionSize = 0;
  double selectTime = 0;
  Stopwatch sinceSelection;

  void operator()(const Outcome& outcome) {
    const double total = selectTime + sinceSelection.lap();
    if (outcome.blob) {
      reply.set_blob(*outcome.blob);
      reply.set_from_cache(outcome.fromCache);
    } else {
      reply.set_failure(outcome.failure);
      reply.set_is_transient(outcome.isTransient);
    }
    latencies->observe("select", selectTime);
    latencies->observe(outcome.fromCache ? "total-hit" : "total-miss", total);

    if (outcome.blob) {
      spdlog::debug("client {}: {:?} at {}: {} ops, {} bytes, {:.2f} ms (select {:.2f}, {})",
                    number(client), function, offset, regionSize, outcome.blob->size(), total,
                    selectTime, outcome.fromCache ? "from the cache" : outcome.timings);
    } else {
      spdlog::warn("client {}: {:?} at {}: {} ops, failed: {:?}", number(client), function, offset,
                   regionSize, outcome.failure);
    }
    // Last, so that whoever has the reply finds it in the log and the metrics.
    sink(reply.SerializeAsString());
  }
};

}  // namespace

Session::~Session() {
  notebook_.reset();
  spdlog::debug("client {}: left", number(id_));
  service_.depart(id_);
}

bool Session::handle(const std::string& message, const ReplySink& sink) {
  try {
    return apply(parseClientMessage(message), sink);
  } catch (const InvalidInput& fault) {
    spdlog::warn("client {}: refused: {:?}", number(id_), fault.what());
    service_.countRefusal();
    throw;
  }
}

bool Session::apply(const wire::ClientMessage& message, const ReplySink& sink) {
  if (const std::optional<Request> request = model_.apply(message)) {
    answer(*request, sink);
  } else if (message.has_description()) {
    requireOurMachine(model_.vm().triple);
    target_ = service_.targetFor(tenant_, model_.description());
    spdlog::debug("client {}: is {:?}, of tenant {:?}", number(id_), model_.vm().name, tenant_);
  } else if (message.has_recall()) {
    recall(message.recall(), sink);
  } else if (message.has_note()) {
    if (!notebook_) {
      throw InvalidInput("note: a recall must come first");
    }
    notebook_->add(message.note());
  }
  return message.has_request() || message.has_recall();
}

void Session::recall(const wire::Recall& recall, const ReplySink& sink) {
  if (notebook_) {
    throw InvalidInput("recall: a session has only one");
  }
  // Three parts, where a region's key has two.
  notebook_.emplace(service_.cache(), digestOf({target_.key, "notes", recall.program()}));
  notebook_->recall([sink, id = recall.id()](const std::string& notes) {
    wire::Reply reply;
    reply.set_request(id);
    reply.set_notes(notes);
    sink(reply.SerializeAsString());
  });
}

void Session::answer(const Request& request, const ReplySink& sink) {
  PendingReply pending{.sink = sink,
                       .latencies = &service_.latencies(),
                       .client = id_,
                       .function = model_.functionName(request),
                       .offset = request.offset};
  pending.reply.set_request(request.id);
  Selection selection;
  try {
    selection = selectRegion(model_.vm(), model_.profile(), request, service_.regionOptions());
  } catch (const std::exception& fault) {
    service_.countFailure();
    pending({.failure = fault.what()});
    return;
  }
  pending.selectTime = pending.sinceSelection.lap();
  pending.regionSize = selection.size;
  pending.reply.mutable_functions()->Add(selection.functions.begin(), selection.functions.end());
  pending.reply.mutable_symbols()->Add(selection.symbols.begin(), selection.symbols.end());
  service_.compile(id_, target_, selection.region, std::move(pending));
}

}  // namespace tierup::server

#include "server/daemon/session.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "proto/processor.h"
#include "proto/tierup.pb.h"
#include "regions/invalid_input.h"
#include "regions/select.h"
#include "server/cache/seal.h"
#include "server/stopwatch.h"

namespace tierup::server {
namespace {

uint64_t number(ClientId id) { return static_cast<uint64_t>(id); }

/// Its end, in whole UTF-8 characters, so that a list of all sessions fits in a message.
std::string shortened(std::string_view name) {
  constexpr size_t kLongest = 120;
  name.remove_prefix(name.size() - std::min(name.size(), kLongest));
  while (!name.empty() && (static_cast<unsigned char>(name[0]) & 0xc0U) == 0x80U) {
    name.remove_prefix(1);
  }
  return std::string(name);
}

void requireKnownTarget(const std::string& triple) {
  if (!processorOf(triple)) {
    throw Mismatch("description.triple: the client is " + triple +
                   ", and this daemon compiles only for " + std::string(kSupportedTargets));
  }
}

}  // namespace

/// Turns a request's outcome into its reply and a line of the log.
struct Session::PendingReply {
  ReplySink sink;
  CompileService* service = nullptr;
  std::shared_ptr<Roster::Client> client;
  uint64_t id = 0;
  Subject subject;
  double selectTime = 0;
  Stopwatch sinceSelection;

  void operator()(const Outcome& outcome) {
    const auto& [function, offset, regionSize, functions, symbols] = subject;
    wire::Reply reply;
    reply.set_request(id);
    reply.mutable_functions()->Add(functions.begin(), functions.end());
    reply.mutable_symbols()->Add(symbols.begin(), symbols.end());
    const double total = selectTime + sinceSelection.lap();
    if (outcome.blob) {
      reply.set_blob(*outcome.blob);
      reply.set_from_cache(outcome.fromCache);
      reply.set_is_first_tier(outcome.isFirstTier);
    } else {
      reply.set_failure(outcome.failure);
      reply.set_is_transient(outcome.isTransient);
    }
    const char* compiled = outcome.isFirstTier ? "total-first-tier" : "total-miss";
    service->latencies().observe(outcome.fromCache ? "total-hit" : compiled, total);
    service->roster().update(*client, [&](admin::Program& program, admin::Tenant& tenant) {
      program.set_waiting(program.waiting() - 1);
      tenant.set_waiting(tenant.waiting() - 1);
      tenant.set_wait_seconds(tenant.wait_seconds() + (total / std::milli::den));
      tenant.set_cache_hits(tenant.cache_hits() + (outcome.fromCache ? 1 : 0));
      tenant.set_failures(tenant.failures() + (outcome.blob ? 0 : 1));
      tenant.set_deferred(tenant.deferred() + (outcome.isTransient ? 1 : 0));
    });

    if (outcome.blob) {
      spdlog::debug("client {}: {:?} at {}: {} ops, {} bytes, {:.2f} ms (select {:.2f}, {})",
                    number(client->id), function, offset, regionSize, outcome.blob->size(), total,
                    selectTime, outcome.fromCache ? "from the cache" : outcome.timings);
    } else {
      spdlog::warn("client {}: {:?} at {}: {} ops, failed: {:?}", number(client->id), function,
                   offset, regionSize, outcome.failure);
    }
    // Last, so that whoever has the reply finds it in the log and the metrics.
    sink(reply.SerializeAsString());
  }
};

Session::~Session() {
  service_.notebook().save();
  spdlog::debug("client {}: left", number(id_));
  Leftovers leftovers{std::move(target_), std::move(model_)};
  if (usesFirstTier_) {
    for (auto& [site, request] : sites_) {
      leftovers.requests.push_back(std::move(request));
    }
    // A client asks first for what is hottest.
    std::ranges::sort(leftovers.requests, {}, &Request::id);
  }
  service_.depart(*client_, std::move(leftovers));
}

bool Session::handle(const std::string& message, const ReplySink& sink) {
  try {
    return apply(message, sink);
  } catch (const InvalidInput& fault) {
    spdlog::warn("client {}: refused: {:?}", number(id_), fault.what());
    service_.countRefusal();
    service_.roster().update(*client_, [](admin::Program&, admin::Tenant& tenant) {
      tenant.set_refused_sessions(tenant.refused_sessions() + 1);
    });
    throw;
  }
}

bool Session::apply(const std::string& bytes, const ReplySink& sink) {
  const wire::ClientMessage message = parseClientMessage(bytes);
  if (!pool_ && message.has_description()) {
    describe(message.description());
  } else if (const std::optional<Request> request = model_.apply(message)) {
    answer(*request, sink);
  } else if (message.has_report()) {
    report(message.report());
  } else if (message.has_promote()) {
    promote(message.promote(), sink);
  } else if (message.kind_case() == wire::ClientMessage::kForget) {
    forget(message.forget());
  } else if (message.has_recall()) {
    recall(message.recall(), sink);
  } else if (message.has_note()) {
    addNote(message.note());
  }
  return message.has_request() || message.has_promote() || message.has_recall();
}

void Session::describe(const wire::VmDescription& description) {
  pool_ = service_.poolFor(*client_->tenant, description);
  model_.describe(pool_->vm(), pool_->description(), pool_->newProfile());
  const Vm& vm = model_.vm();
  requireKnownTarget(vm.triple);
  target_ = service_.targetFor(*client_->tenant, model_.description());
  service_.roster().update(*client_, [&](admin::Program& program, admin::Tenant&) {
    program.set_vm(shortened(vm.name));
  });
  spdlog::debug("client {}: is {:?}, of tenant {:?}", number(id_), vm.name,
                client_->tenant->identity);
}

void Session::report(const wire::Report& report) {
  service_.roster().update(*client_, [&](admin::Program& program, admin::Tenant&) {
    program.set_regions(report.regions());
    program.set_cache_hits(report.cache_hits());
    program.set_exits(report.exits());
  });
}

Session::PendingReply Session::expectReply(uint64_t id, Subject subject, const ReplySink& sink) {
  service_.roster().update(*client_, [&](admin::Program& program, admin::Tenant& tenant) {
    if (program.first_function().empty()) {
      program.set_first_function(shortened(subject.function));
    }
    program.set_waiting(program.waiting() + 1);
    tenant.set_waiting(tenant.waiting() + 1);
    tenant.set_requests(tenant.requests() + 1);
  });
  return {sink, &service_, client_, id, std::move(subject)};
}

std::string Session::keyOfBook(const std::string& name) const {
  // Three parts, where a region's key has two.
  return digestOf({target_.key, "notes", name}) + target_.tenantTag;
}

void Session::addNote(const wire::Note& note) {
  if (note.program().empty() && !lastRecalled_) {
    throw InvalidInput("note.program: it is empty, and no recall came first");
  }
  service_.notebook().add(note.program().empty() ? *lastRecalled_ : keyOfBook(note.program()),
                          note);
}

void Session::recall(const wire::Recall& recall, const ReplySink& sink) {
  lastRecalled_ = keyOfBook(recall.program());
  service_.notebook().recall(*lastRecalled_, [sink, id = recall.id()](const std::string& notes) {
    wire::Reply reply;
    reply.set_request(id);
    reply.set_notes(notes);
    sink(reply.SerializeAsString());
  });
}

void Session::answer(const Request& request, const ReplySink& sink) {
  PendingReply pending =
      expectReply(request.id, {model_.functionName(request), request.offset}, sink);
  Selection selection;
  try {
    selection = selectRegion(model_.vm(), model_.profile(), request, service_.regionOptions());
  } catch (const std::exception& fault) {
    service_.countFailure();
    pending({.failure = fault.what()});
    return;
  }
  pending.selectTime = pending.sinceSelection.lap();
  service_.latencies().observe("select", pending.selectTime);
  pending.subject.size = selection.size;
  pending.subject.functions = std::move(selection.functions);
  pending.subject.symbols = std::move(selection.symbols);
  Promotable kept{pending.subject};
  kept.order = service_.compile(id_, target_, selection.region, request.acceptsFirstTier,
                                std::move(pending));
  remember(request);
  if (kept.order && request.acceptsFirstTier) {
    const size_t bytes = sizeof kept + kept.order->region.size() + kept.subject.function.size();
    promotable_.insert(std::to_string(request.id), std::move(kept), bytes);
  }
}

void Session::promote(const wire::Promote& promotion, const ReplySink& sink) {
  if (const Promotable* kept = promotable_.find(std::to_string(promotion.request()))) {
    service_.promote(id_, kept->order, expectReply(promotion.id(), kept->subject, sink));
    return;
  }
  wire::Reply reply;
  reply.set_request(promotion.id());
  reply.set_failure("promote.request: the daemon does not have its region; send a new request");
  reply.set_is_transient(true);
  sink(reply.SerializeAsString());
}

void Session::remember(const Request& request) {
  usesFirstTier_ = usesFirstTier_ || request.acceptsFirstTier;
  if (const auto [site, isNew] = sites_.try_emplace({request.function, request.offset}, request);
      !isNew) {
    promotable_.erase(std::to_string(std::exchange(site->second, request).id));
  }
}

void Session::forget(uint32_t function) {
  auto site = sites_.lower_bound({function, 0});
  for (; site != sites_.end() && site->first.first == function; site = sites_.erase(site)) {
    promotable_.erase(std::to_string(site->second.id));
  }
}

}  // namespace tierup::server

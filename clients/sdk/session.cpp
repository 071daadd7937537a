#include "clients/sdk/session.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include "clients/sdk/mistakes.h"
#include "clients/sdk/transport/ipc/environment.h"
#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostSlowPending = 4;
constexpr size_t kMostPending = 32;
constexpr Duration kShortestPollInterval = 250us;
constexpr Duration kLongestPollInterval = 5ms;
constexpr Duration kLongestSilence = 2s;
constexpr Duration kFirstReconnectDelay = 250ms;
constexpr Duration kLongestReconnectDelay = 30s;
/// After a daemon has said to ask again later.
constexpr Duration kFirstRetryDelay = 10ms;
constexpr Duration kLongestRetryDelay = 2s;

/// A daemon has answered some VM of this process, or of the one that it was forked from.
std::atomic<bool> wasServed = false;

/// The user has heard of a certificate's fault, and no daemon has answered since.
std::atomic<bool> knowsOfDistrust = false;

/// Whether a fault in the set-up is the user's to mend, and not what the program made of it.
bool isUsersFault() { return !wasServed && !ipc::hasConfinedItself(); }

bool isEager(const tierup_vm& vm) { return vm.process.settings.mode == Mode::Eager; }

void sortAndDeduplicate(std::vector<uint32_t>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

}  // namespace

Duration Session::now() const { return vm_.process.clock.wallTime(); }

bool Session::hasRoom(bool isQuick) const {
  return (isQuick ? pending_.size() < kMostPending : slowPending_ < kMostSlowPending) &&
         now() >= nextRequest_;
}

void Session::recall(uint64_t book) {
  const auto isForBook = [&](const auto& entry) { return entry.second.book == book; };
  if (std::ranges::none_of(pending_, isForBook) && hasRoom(true) && connect()) {
    // Recordings leave the notes out: a replay has the profiles themselves.
    channel_->send(encodeRecall(expect({.book = book}), book));
    finishSending();
  }
}

void Session::sendNote(std::string_view message) {
  if (channel_) {
    channel_->hold(message);
  }
}

uint64_t Session::request(Site& site, bool acceptsFirstTier) {
  Function& function = *site.function;
  if (!connect()) {
    return 0;
  }
  for (const uint32_t id : std::exchange(forgotten_, {})) {
    hold(encodeForget(id));
  }
  if (!std::exchange(function.sites[site.index].is_entry, true)) {
    function.sentVersion = function.version - 1;
    function.note.state.reset();
  }
  std::vector<uint32_t> compiledOffsets;
  for (const auto& [index, other] : function.reachedSites) {
    if (other.region != nullptr && &other != &site) {
      compiledOffsets.push_back(other.offset);
    }
  }
  std::vector<FunctionVersion> versions = sendWithCallees(function);
  if (reportMistake()) {
    return 0;
  }
  const uint64_t id = expect({&site, std::move(versions), acceptsFirstTier});
  send(encodeRequest(id, function.id, site.offset, compiledOffsets, acceptsFirstTier));
  vm_.stats.add(Stat::Requests);
  return id;
}

uint64_t Session::promote(const InstalledRegion& region) {
  checkConnection();
  if (!channel_ || region.session != number_) {
    return 0;
  }
  const uint64_t id = expect({region.site, region.functions, false});
  send(encodePromote(id, region.request));
  return id;
}

uint64_t Session::expect(Pending pending) {
  lastActivity_ = now();
  lastProgress_ = pending_.empty() ? lastActivity_ : lastProgress_;
  nextPoll_ = std::min(nextPoll_, lastActivity_ + kShortestPollInterval);
  const bool isQuick = pending.isQuick;
  pending_.emplace(++lastRequest_, std::move(pending));
  slowPending_ += isQuick ? 0 : 1;
  return lastRequest_;
}

void Session::finishSending() {
  if (vm_.process.settings.waits) {
    if (const std::optional<std::string> message = channel_->wait()) {
      accept(*message);
    }
  }
  checkConnection();
}

void Session::poll() {
  if (pending_.empty()) {
    return;
  }
  const Duration time = now();
  if (time < nextPoll_) {
    return;
  }
  // A reply that has taken long is not much later for being found late.
  constexpr int kLateness = 4;
  nextPoll_ = time + std::clamp((time - lastActivity_) / kLateness, kShortestPollInterval,
                                kLongestPollInterval);
  while (channel_) {
    const std::optional<std::string> message = channel_->receive();
    if (!message) {
      break;
    }
    accept(*message);
  }
  checkConnection();
}

bool Session::isStalled() const {
  return now() < nextRequest_ || (isWaiting() && now() > lastProgress_ + kLongestSilence);
}

void Session::complain(const std::string& text) {
  lastError_ = text;
  warn(text);
}

void Session::forget(Function& function) {
  for (auto& [id, pending] : pending_) {
    if (pending.site != nullptr && pending.site->function == &function) {
      pending.site = nullptr;
    }
  }
  if (channel_ && function.session == number_) {
    forgotten_.push_back(function.id);
  }
}

bool Session::connect() {
  checkConnection();
  if (channel_) {
    return true;
  }
  if (const std::string member = nullMemberOf(vm_.description); !member.empty()) {
    noteMistake(vm_, "the description", "`" + member + "` is null");
  }
  if (now() < nextRequest_ || reportMistake()) {
    return false;
  }
  vm_.linkWatch.interpose();
  vm_.journal.open();
  channel_ = vm_.process.dial();
  ++number_;
  send(encodeDescription(vm_.description, vm_.additions));
  publishCounters();
  checkConnection();
  return channel_ != nullptr;
}

void Session::publishCounters() {
  const auto count = [&](Stat stat) { return vm_.stats.get(static_cast<size_t>(stat)); };
  // The check for a fork is a system call, so a large count may lag by one part in this many.
  constexpr uint64_t kPrecision = 256;
  constexpr uint64_t kLongestLag = 4096;
  exitsUntilPublished_ =
      static_cast<int32_t>(std::min(count(Stat::SideExits) / kPrecision, kLongestLag));
  if (channel_) {
    channel_->publish(
        {count(Stat::RegionsInstalled), count(Stat::CacheHits), count(Stat::SideExits)});
  }
}

void Session::send(std::string_view message) {
  vm_.journal.noteMessage(message);
  channel_->send(message);
}

void Session::hold(std::string_view message) {
  vm_.journal.noteMessage(message);
  channel_->hold(message);
}

std::vector<FunctionVersion> Session::sendWithCallees(Function& root) {
  std::vector<FunctionVersion> sent{{root.id, root.version}};
  for (size_t next = 0; next < sent.size(); ++next) {
    Function& function = *vm_.findFunction(sent[next].function);
    sendIfChanged(function, root);
    sent[next].version = function.version;
    for (const uint32_t id : function.callees) {
      const Function* callee = vm_.findFunction(id);
      if (callee == nullptr || std::ranges::count(sent, id, &FunctionVersion::function) != 0) {
        continue;
      }
      // One that the daemon has may be inlined however far away it is, so it must be current.
      if (sent.size() <= kMaxCallees || callee->session == number_) {
        sent.push_back({id, callee->version});
      }
    }
  }
  return sent;
}

void Session::sendIfChanged(Function& function, Function& root) {
  const auto isAlive = [&](uint32_t symbol) { return vm_.symbols.isAlive(symbol); };
  // Translating is dear, so more of the same counts are worth it only for the root, or once they
  // have grown much.
  constexpr uint64_t kGrowth = 4;
  const bool isCurrent =
      function.version == function.sentVersion &&
      function.records <= function.sentRecords * (&function == &root ? 1 : kGrowth);
  if (function.session != number_) {
    function.sent = {};
  } else if (isCurrent && std::ranges::all_of(function.symbols, isAlive)) {
    return;
  } else {
    // If only a symbol has died, the next process must not look for its object.
    function.note.state.reset();
  }
  vm_.warmStart.retry(function, root);
  vm_.body = {};
  vm_.encoder = {};
  if (!vm_.callbacks.translate(function.user)) {
    return;
  }
  if (!vm_.encoder.hasShape()) {
    noteMistake(vm_, "the callback `translate`",
                "it gave true without calling tierup_end_function");
  }
  if (!vm_.mistake.empty()) {
    return;
  }
  vm_.journal.noteProfile(function);
  function.name = vm_.encoder.name();
  function.symbols = std::move(vm_.body.symbols);
  function.callees = std::move(vm_.body.callees);
  sortAndDeduplicate(function.symbols);
  sortAndDeduplicate(function.callees);
  function.session = number_;
  function.sentVersion = function.version;
  function.sentRecords = function.records;
  hold(vm_.encoder.finish(function.id, function.sent));
  vm_.warmStart.leaveNote(function, root);
}

void Session::accept(std::string_view message) {
  const Policy::Spending spending(vm_.policy);
  Reply reply;
  try {
    reply = decodeReply(message);
  } catch (const std::exception& error) {
    disconnect(std::string("the daemon sent a damaged reply: ") + error.what(), false);
    return;
  }
  const auto node = pending_.extract(reply.request);
  if (node.empty()) {
    disconnect("the daemon answered a request that was not made", false);
    return;
  }
  wasServed = true;
  knowsOfDistrust = false;
  ++replies_;
  lastActivity_ = lastProgress_ = now();
  slowPending_ -= node.mapped().isQuick ? 0 : 1;
  if (node.mapped().book != 0) {
    vm_.process.notes.addBook(node.mapped().book, reply.notes);
  }
  Site* site = node.mapped().site;
  if (site == nullptr || site->request != reply.request) {
    return;
  }
  if (!reply.blob.empty()) {
    backOff_ = {};
    install(*site, reply, node.mapped());
  } else if (reply.isTransient && (!isEager(vm_) || site->phase == Phase::Promoting)) {
    vm_.journal.noteRefused(reply.request, reply.failure, false);
    Policy::onUnanswered(*site);
    backOff(kFirstRetryDelay, kLongestRetryDelay);
  } else {
    refuse(*site, reply.request, reply.failure);
  }
}

void Session::install(Site& site, const Reply& reply, const Pending& pending) {
  InstalledRegion* replaced = site.region;
  try {
    if (vm_.regions.install(site, reply, pending.functions)) {
      site.region->session = number_;
      publishCounters();
      vm_.policy.onInstalled(site, replaced);
    } else {
      vm_.journal.noteRefused(reply.request, "something that it assumed changed meanwhile", false);
      vm_.policy.onOutdated(site);
    }
  } catch (const std::bad_alloc&) {
    Policy::onUnanswered(site);
    backOff(kFirstReconnectDelay, kLongestReconnectDelay);
  } catch (const std::system_error& error) {
    // The program has a sandbox or a limit. It keeps the code that it has, and seldom asks for
    // more.
    vm_.journal.noteRefused(reply.request, error.what(), false);
    Policy::onUnanswered(site);
    lastError_ = error.what();
    dropConnection();
    nextRequest_ = now() + kLongestReconnectDelay;
  } catch (const std::exception& error) {
    refuse(site, reply.request, error.what());
  }
}

void Session::refuse(Site& site, uint64_t request, std::string_view reason) {
  vm_.journal.noteRefused(request, reason, true);
  vm_.stats.add(Stat::CompileFailures);
  lastError_ = "a compile failed: \"" + site.function->name + "\" at offset " +
               std::to_string(site.offset) + ": " + std::string(reason);
  if (isEager(vm_)) {
    fail(lastError_);
  }
  Policy::onRefused(site);
}

bool Session::reportMistake() {
  if (!vm_.mistake.empty()) {
    disconnect(vm_.mistake, true);
  }
  return !vm_.mistake.empty();
}

void Session::checkConnection() {
  using Loss = Connection::Loss;
  const std::optional<Loss> loss = channel_ ? channel_->loss() : std::nullopt;
  if (loss == Loss::Forked) {
    dropConnection();
  } else if (loss) {
    if (loss == Loss::Untrusted && !isEager(vm_) && !knowsOfDistrust.exchange(true)) {
      warn(channel_->error() + "; until that is mended, running without the JIT");
    }
    disconnect(channel_->error(),
               loss == Loss::Refused || (loss == Loss::Misconfigured && isUsersFault()));
  }
}

void Session::disconnect(const std::string& reason, bool isForGood) {
  lastError_ = reason;
  vm_.journal.noteDisconnected(reason);
  if (isEager(vm_)) {
    fail(reason);
  }
  if (isForGood) {
    warn(reason + "; running without the JIT");
  }
  dropConnection();
  backOff(kFirstReconnectDelay, kLongestReconnectDelay);
  nextRequest_ = isForGood ? Duration::max() : nextRequest_;
}

void Session::dropConnection() {
  channel_.reset();
  for (const auto& [id, pending] : pending_) {
    if (pending.site != nullptr && pending.site->request == id) {
      Policy::onUnanswered(*pending.site);
    }
  }
  pending_.clear();
  slowPending_ = 0;
  forgotten_.clear();
}

void Session::backOff(Duration first, Duration longest) {
  const Duration time = now();
  // Requests that were on their way together fail together, and that is one failure.
  if (time < nextRequest_ && backOff_ >= first) {
    return;
  }
  backOff_ = std::clamp(2 * backOff_, first, longest);
  // The clients of a daemon that died must not all come back at once.
  std::minstd_rand random(time.count());
  nextRequest_ = time + Duration(std::uniform_int_distribution(backOff_.count() / 2,
                                                               backOff_.count())(random));
}

}  // namespace tierup::sdk

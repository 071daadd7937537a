#include "clients/sdk/session.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include "clients/sdk/hotness.h"
#include "clients/sdk/settings.h"
#include "clients/sdk/transport/ipc/environment.h"
#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

using namespace std::chrono_literals;

/// Few, so that the next request is for whatever is hottest then: the site that is hit first.
constexpr size_t kMaxPending = 4;
/// Those from notes are answered from the cache, so they need not wait for compiles.
constexpr size_t kMaxPendingFromNotes = 64;
/// Callees sent with a request, nearest first.
constexpr size_t kMaxCallees = 48;
constexpr auto kPollInterval = 100us;
constexpr auto kLongestSilence = 2s;
constexpr auto kFirstReconnectDelay = 250ms;
constexpr auto kLongestReconnectDelay = 30s;

/// A daemon has answered some VM of this process, or of the one that it was forked from.
std::atomic<bool> wasServed = false;

/// Whether a fault in the set-up is the user's to mend, and not what the program made of it.
bool isUsersFault() { return !wasServed && !ipc::hasConfinedItself(); }

bool isEager() { return settings().mode == Mode::Eager; }

void sortAndDeduplicate(std::vector<uint32_t>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

}  // namespace

bool Session::request(Site& site) {
  // Code that keeps exiting is slower than the interpreter, so its cure gets ahead.
  const size_t limit = site.region != nullptr ? 2 * kMaxPending : kMaxPending;
  if (pending_.size() >= limit || !connect(*site.function)) {
    return false;
  }
  if (!requestFromNote(site)) {
    ask(site, WarmStart::isOn(vm_) && !warmStart_.hasNote(site));
  }
  return true;
}

bool Session::requestFromNote(Site& site) {
  if (pending_.size() >= kMaxPendingFromNotes || !warmStart_.hasNote(site) ||
      !connect(*site.function) || !warmStart_.restore(site)) {
    return false;
  }
  vm_.stats.add(Stat::WarmStarts);
  ask(site, false);
  return true;
}

void Session::ask(Site& site, bool leavesNote) {
  Function& function = *site.function;
  if (!std::exchange(function.sites[site.index].is_entry, true)) {
    function.isDirty = true;
  }
  std::vector<uint32_t> compiledOffsets;
  for (const auto& [index, other] : function.reachedSites) {
    if (other.region != nullptr && &other != &site) {
      compiledOffsets.push_back(other.offset);
    }
  }
  std::vector<FunctionVersion> versions = sendWithCallees(function);
  if (reportMistake()) {
    return;
  }
  lastProgress_ = pending_.empty() ? Clock::now() : lastProgress_;
  pending_[++lastRequest_] = {&site, std::move(versions)};
  send(encodeRequest(lastRequest_, function.id, site.offset, compiledOffsets));
  if (leavesNote) {
    std::vector<Function*> functions;
    for (const FunctionVersion& sent : pending_[lastRequest_].functions) {
      functions.push_back(vm_.findFunction(sent.function));
    }
    if (const std::optional<std::string> note = WarmStart::note(site, functions)) {
      connection_->send(*note);
    }
  }
  vm_.stats.add(Stat::Requests);
  vm_.stats.add(Stat::Recompiles, site.compiles > 0 ? 1 : 0);
  site.isPending = true;
  site.patience = 0;
  ++site.compiles;
  maybeAwaitReply();
  checkConnection();
}

void Session::maybeAwaitReply() {
  if (!settings().waits) {
    return;
  }
  if (const std::optional<std::string> message = connection_->wait()) {
    accept(*message);
  }
}

void Session::poll() {
  if (pending_.empty()) {
    return;
  }
  const Clock::time_point now = Clock::now();
  if (now < nextPoll_) {
    return;
  }
  nextPoll_ = now + kPollInterval;
  while (connection_) {
    const std::optional<std::string> message = connection_->receive();
    if (!message) {
      break;
    }
    accept(*message);
  }
  checkConnection();
}

bool Session::isStalled() const {
  return connection_ ? isWaiting() && Clock::now() > lastProgress_ + kLongestSilence
                     : Clock::now() < nextConnect_;
}

void Session::forget(Function& function) {
  for (auto& [id, pending] : pending_) {
    if (pending.site != nullptr && pending.site->function == &function) {
      pending.site = nullptr;
    }
  }
  if (connection_ && function.session == number_) {
    send(encodeForget(function.id));
  }
}

bool Session::connect(const Function& hot) {
  checkConnection();
  if (connection_) {
    return true;
  }
  if (Clock::now() < nextConnect_ || reportMistake()) {
    return false;
  }
  vm_.journal.open();
  connection_.emplace();
  ++number_;
  send(encodeDescription(vm_.description, vm_.additions));
  // Recordings leave the notes out: a replay has the profiles themselves.
  if (WarmStart::isOn(vm_)) {
    lastProgress_ = Clock::now();
    pending_[++lastRequest_] = {};
    connection_->send(warmStart_.recall(lastRequest_, hot));
    maybeAwaitReply();
  }
  return connection_.has_value();
}

void Session::send(std::string_view message) {
  vm_.journal.noteMessage(message);
  connection_->send(message);
}

std::vector<FunctionVersion> Session::sendWithCallees(Function& root) {
  std::vector<FunctionVersion> sent{{root.id, root.version}};
  for (size_t next = 0; next < sent.size(); ++next) {
    Function& function = *vm_.findFunction(sent[next].function);
    sendIfChanged(function);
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

void Session::sendIfChanged(Function& function) {
  const auto isAlive = [&](uint32_t symbol) { return vm_.symbols.isAlive(symbol); };
  if (function.session != number_) {
    function.sent = {};
  } else if (!function.isDirty && std::ranges::all_of(function.symbols, isAlive)) {
    return;
  }
  vm_.body = {};
  vm_.encoder = {};
  if (!vm_.callbacks.translate(function.user) || !vm_.mistake.empty()) {
    return;
  }
  vm_.journal.noteProfile(function);
  function.name = vm_.encoder.name();
  function.symbols = std::move(vm_.body.symbols);
  function.callees = std::move(vm_.body.callees);
  sortAndDeduplicate(function.symbols);
  sortAndDeduplicate(function.callees);
  function.session = number_;
  function.isDirty = false;
  send(vm_.encoder.finish(function.id, function.sent));
}

void Session::accept(std::string_view message) {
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
  reconnectDelay_ = {};
  lastProgress_ = Clock::now();
  wakeIfRoom();
  warmStart_.learn(reply);
  Site* site = node.mapped().site;
  if (site == nullptr) {
    return;
  }
  site->isPending = false;
  if (reply.blob.empty() && reply.isTransient && !isEager()) {
    vm_.journal.noteRefused(reply.request, reply.failure, false);
    return startOver(*site);
  }
  if (reply.blob.empty()) {
    return refuse(*site, reply.request, reply.failure);
  }
  try {
    if (!vm_.regions.install(*site, reply, node.mapped().functions)) {
      vm_.journal.noteRefused(reply.request, "something that it assumed changed meanwhile", false);
      if (site->region == nullptr) {
        startOver(*site);
      }
    }
  } catch (const std::system_error& error) {
    // The program has a sandbox or a limit. It keeps the code that it has, and seldom asks for
    // more.
    vm_.journal.noteRefused(reply.request, error.what(), false);
    --site->compiles;
    lastError_ = error.what();
    dropConnection();
    nextConnect_ = Clock::now() + kLongestReconnectDelay;
  } catch (const std::exception& error) {
    refuse(*site, reply.request, error.what());
  }
}

void Session::refuse(Site& site, uint64_t request, std::string_view reason) {
  vm_.journal.noteRefused(request, reason, true);
  vm_.stats.add(Stat::CompileFailures);
  lastError_ = "a compile failed: \"" + site.function->name + "\" at offset " +
               std::to_string(site.offset) + ": " + std::string(reason);
  if (isEager()) {
    fail(lastError_);
  }
  giveUp(site);
}

bool Session::reportMistake() {
  if (!vm_.mistake.empty()) {
    disconnect(vm_.mistake, true);
  }
  return !vm_.mistake.empty();
}

void Session::checkConnection() {
  if (!connection_ || !connection_->isLost()) {
    return;
  }
  using Loss = Connection::Loss;
  if (const Loss loss = connection_->loss(); loss == Loss::TakenAway) {
    dropConnection();
  } else {
    disconnect(std::string(connection_->error()),
               loss == Loss::Refused || (loss == Loss::Misconfigured && isUsersFault()));
  }
}

void Session::disconnect(const std::string& reason, bool isForGood) {
  lastError_ = reason;
  vm_.journal.noteDisconnected(reason);
  if (isEager()) {
    fail(reason);
  }
  if (isForGood) {
    warn(reason + "; running without the JIT");
  }
  dropConnection();
  reconnectDelay_ = std::clamp<Clock::duration>(2 * reconnectDelay_, kFirstReconnectDelay,
                                                kLongestReconnectDelay);
  // The clients of a daemon that died must not all come back at once.
  const Clock::time_point now = Clock::now();
  std::minstd_rand random(now.time_since_epoch().count());
  const Clock::duration delay(
      std::uniform_int_distribution(reconnectDelay_.count() / 2, reconnectDelay_.count())(random));
  nextConnect_ = isForGood ? Clock::time_point::max() : now + delay;
}

void Session::dropConnection() {
  connection_.reset();
  for (const auto& [id, pending] : pending_) {
    if (pending.site != nullptr) {
      pending.site->isPending = false;
      --pending.site->compiles;
    }
  }
  pending_.clear();
  wakeIfRoom();
}

void Session::wakeIfRoom() const {
  if (pending_.size() < kMaxPending && vm_.callbacks.wake != nullptr) {
    vm_.callbacks.wake(vm_.user);
  }
}

}  // namespace tierup::sdk

#include "clients/sdk/policy/policy.h"

#include <algorithm>
#include <utility>

#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

using namespace std::chrono_literals;

constexpr tierup_costs kUsualCosts{
    .warm = 60'000, .record = 30'000, .exit = 60'000, .hit = 0, .gain = 1'000};
/// Neither can be timed, since the VM does most of the work between two calls of the SDK.
constexpr Duration kVmCost = 60us;
constexpr Duration kFunctionCost = 4us;

/// Bursts are left out once this many in a row have shown nothing new, in at least so many hits.
constexpr uint32_t kMostStaleBursts = 3;
constexpr uint32_t kFewestRecordedHits = 16;
/// A burst sees few runs of a long function, which gets more of them while they show something new.
constexpr uint32_t kMostBurstsFactor = 4;
constexpr uint32_t kShortBurstHits = 12;
constexpr int32_t kShortBurstWindow = 400;
/// How many calls of a short function are recorded for its callers' sake.
constexpr uint32_t kCalleeSamples = 48;
constexpr uint32_t kLongestSampledCallee = 200;
/// With a budget, a function is warm after this many hits at the soonest, and profiled after so
/// many.
constexpr uint64_t kHitsToWarm = 800;
constexpr uint64_t kHitsToProfile = 4000;
/// About what a site has had when it comes to rest.
constexpr uint64_t kHitsOfSleeper = kHitsToProfile;
/// A site whose code has repaid its cost in an earlier process starts as if it had this many times
/// its hits, and brings along about what a warm start costs.
constexpr uint64_t kProvenFactor = 4;
constexpr Duration kProvenCredit = 250us;

tierup_action grant(Site& site, int32_t hits, tierup_action action = TIERUP_INTERPRET) {
  site.granted = site.countdown() = hits;
  return action;
}

/// Whether the function's other sites have had their chance to take a continuation's runs away.
bool isSettled(const Function& function) {
  bool hasCode = false;
  for (const auto& [index, site] : function.reachedSites) {
    if (site.phase == Phase::Asked || site.phase == Phase::Recompiling) {
      return false;
    }
    hasCode = hasCode || site.region != nullptr;
  }
  return hasCode;
}

}  // namespace

int32_t admit(Process& process, uint64_t code, uint64_t hits) {
  constexpr uint64_t kShortestWait = 128;
  constexpr uint64_t kLongestWait = 1U << 26U;
  if (!process.budget.isEnforced()) {
    return 0;
  }
  const uint64_t needed = std::max(process.verdicts.hitsNeeded(code), kHitsToWarm);
  if (hits >= needed && process.budget.has(balanceToStart(hits))) {
    return 0;
  }
  const uint64_t wait = hits < needed ? needed - hits : hits / 2;
  return static_cast<int32_t>(std::clamp(wait, kShortestWait, kLongestWait));
}

Policy::Policy(tierup_vm& vm) : costs(kUsualCosts), vm_(vm), process_(vm.process) {
  spend(kVmCost);
}

Policy::Spending::Spending(Policy& policy)
    : policy_(policy),
      isOutermost_(!std::exchange(policy.isSpending_, true)),
      start_(isOutermost_ ? policy.process_.clock.threadCpuTime() : Duration()) {}

Policy::Spending::~Spending() {
  if (isOutermost_) {
    policy_.isSpending_ = false;
    policy_.spend(std::max(policy_.process_.clock.threadCpuTime() - start_, Duration()));
  }
}

void Policy::spend(Duration amount) {
  if (!isSpending_) {
    process_.budget.spend(amount);
    vm_.stats.add(Stat::JitNanoseconds, amount.count());
  }
}

bool Policy::canAfford(Duration balance) {
  spend(priceOf(std::exchange(unpaidRecords_, 0), costs.record));
  if (process_.budget.has(balance)) {
    return true;
  }
  collectAllWinnings();
  return process_.budget.has(balance);
}

void Policy::onWarm(const Function& function) {
  spend(kFunctionCost + priceOf(function.instructions, costs.warm));
}

void Policy::onExpectedCall(Function& callee, uint32_t site) const {
  tierup_site& entry = callee.sites[site];
  const uint32_t samples = std::min(
      kCalleeSamples, process_.settings.thresholds.bursts * process_.settings.thresholds.burstHits);
  if (entry.code == nullptr && !callee.expectedCall && !callee.note.isRestored &&
      callee.profile[site].count < samples && callee.instructions <= kLongestSampledCallee) {
    callee.expectedCall = {site, std::exchange(entry.countdown, 0)};
  }
}

tierup_action Policy::onHit(Site& site, int32_t lateHits, bool isContinuation) {
  Function& function = *site.function;
  site.mayRest = false;
  if (site.region != nullptr) {
    Regions::relink(*site.region);
    return TIERUP_RUN;
  }
  if (function.expectedCall && function.expectedCall->site == site.index) {
    site.countdown() = std::exchange(function.expectedCall, std::nullopt)->countdown;
    function.window = std::max(function.window, static_cast<int32_t>(4 * function.instructions));
    return TIERUP_RECORD;
  }
  const uint64_t hits = uint64_t{1} + std::exchange(site.granted, 0) + lateHits;
  // Those before the function was warm are most likely its first site's.
  site.hits += hits + (function.reachedSites.size() == 1 && site.hits == 0 ? function.hits : 0);
  function.hits += hits;
  if (site.phase == Phase::Asked) {
    return awaitReply(site);
  }
  if (site.phase == Phase::Abandoned) {
    vm_.journal.noteRemark(function, "One of its sites has given up asking for code.");
    return grant(site, INT32_MAX);
  }
  // An earlier process has found that other code does not cover it.
  const bool isWanted = site.compiles == 0 && function.sites[site.index].is_entry;
  if (isContinuation && !isWanted && delaysContinuation(site)) {
    return grant(site, process_.settings.thresholds.continuationDelay);
  }
  switch (site.phase) {
    case Phase::Counting:
      return count(site);
    case Phase::Recalling:
      return recall(site);
    case Phase::Profiling:
      return profile(site);
    default:
      return ask(site);
  }
}

bool Policy::delaysContinuation(Site& site) const {
  const bool wasDelayed = std::exchange(site.isDelayed, isSettled(*site.function));
  if (wasDelayed && site.isDelayed) {
    return false;
  }
  site.bursts = {.count = process_.settings.thresholds.bursts - 1};
  return true;
}

// Where counting is dear, a loop that waits pays more for that than it would for its code. So what
// it has paid is an advance.
bool Policy::canAffordFor(const Site& site, Duration balance) {
  Function& function = *site.function;
  const bool isLoop = site.index != function.entrySite;
  const Duration advance = priceOf(function.hits - function.hitsAdvanced, isLoop ? costs.hit : 0);
  if (canAfford(balance)) {
    return true;
  }
  if (advance == Duration() || !process_.budget.has(balance - advance)) {
    return false;
  }
  function.hitsAdvanced = function.hits;
  process_.budget.credit(advance);
  return true;
}

// Optimized code from the cache does not count what it wins. It will likely run as long again.
Duration Policy::creditOfProven(const Function& function, uint64_t instructionsPerHit) const {
  return kProvenCredit +
         priceOf((function.hits - function.hitsAdvanced) * instructionsPerHit, costs.gain);
}

tierup_action Policy::count(Site& site) {
  constexpr uint64_t kFewestPerHit = 4;
  const uint64_t hits = site.function->hits;
  const bool isWarmEnough =
      !process_.budget.isEnforced() || (hits >= kHitsToProfile && site.hits >= kHitsToWarm);
  if (!(isWarmEnough && canAffordFor(site, balanceToStart(hits))) &&
      !(vm_.warmStart.isProven(site) &&
        process_.budget.has(balanceToStart(kProvenFactor * hits) -
                            creditOfProven(*site.function, kFewestPerHit)))) {
    // Only counting brings it nearer.
    return isWarmEnough ? waitOrRest(site) : wait(site);
  }
  site.phase = Phase::Recalling;
  return recall(site);
}

tierup_action Policy::recall(Site& site) {
  Function& function = *site.function;
  if (site.repliesSeen == vm_.session.replies() &&
      (vm_.session.isWaiting() || vm_.session.isStalled())) {
    return awaitReply(site);
  }
  const WarmStart::Outcome outcome = vm_.warmStart.restore(function);
  site.repliesSeen = vm_.session.replies();
  if (outcome == WarmStart::Outcome::Waiting) {
    return awaitReply(site);
  }
  site.isProven = vm_.warmStart.isProven(site);
  if (site.isProven) {
    process_.budget.noteProof();
    process_.budget.credit(creditOfProven(function, function.size().perHit));
    function.hitsAdvanced = function.hits;
  }
  if (outcome == WarmStart::Outcome::Restored && function.sites[site.index].is_entry) {
    vm_.stats.add(Stat::WarmStarts);
    return queue(site, 0);
  }
  if (outcome == WarmStart::Outcome::Restored && !site.isDelayed &&
      (site.index == function.entrySite || function.profile[site.index].count > 0)) {
    // It has a profile, and has only to show that it is hot.
    site.bursts = {.recordedHits = kFewestRecordedHits,
                   .version = function.version,
                   .stale = kMostStaleBursts};
  }
  site.phase = Phase::Profiling;
  return profile(site);
}

tierup_action Policy::awaitReply(Site& site) {
  return vm_.session.isStalled() ? waitOrRest(site) : wait(site);
}

tierup_action Policy::profile(Site& site) {
  const Thresholds& thresholds = process_.settings.thresholds;
  Function& function = *site.function;
  Bursts& bursts = site.bursts;
  // Uneven gaps keep bursts from falling into step with the program's own period.
  const int32_t gap = thresholds.gap + static_cast<int32_t>(bursts.count * bursts.count % 7);
  if (bursts.hitsLeft > 0) {
    ++bursts.recordedHits;
    if (--bursts.hitsLeft > 0 && function.window > 0) {
      return grant(site, 0, TIERUP_RECORD);
    }
    bursts.hitsLeft = 0;
    return grant(site, gap);
  }
  const bool hasNews = bursts.version != function.version;
  const bool wantsMore = hasNews &&
                         bursts.recordedHits < thresholds.bursts * thresholds.burstHits / 2 &&
                         thresholds.bursts > 1;
  if (bursts.count >= thresholds.bursts * (wantsMore ? kMostBurstsFactor : 1)) {
    return queue(site, runsToRepay(function, costs.hit));
  }
  const uint32_t stale =
      hasNews || bursts.recordedHits < kFewestRecordedHits ? 0 : bursts.stale + 1;
  if (stale < kMostStaleBursts && !canAffordFor(site, Duration())) {
    return waitOrRest(site);
  }
  ++bursts.count;
  bursts.stale = stale;
  bursts.version = function.version;
  if (stale >= kMostStaleBursts) {
    return grant(site, gap + static_cast<int32_t>(thresholds.burstHits));
  }
  // Where recording is dear, the budget goes further on shorter bursts.
  const bool isShort = process_.budget.isEnforced() && costs.record > kUsualCosts.record;
  bursts.hitsLeft = isShort ? kShortBurstHits : thresholds.burstHits;
  function.openWindow(isShort ? kShortBurstWindow : INT32_MAX);
  return grant(site, 0, TIERUP_RECORD);
}

// Asking when interpreting has lost what a compile costs is never worse than twice the best choice.
uint64_t Policy::runsToRepay(const Function& function, uint32_t extra) const {
  constexpr Duration kRequestCost = 150us;
  constexpr uint64_t kRecordsPerTranslation = 100;
  if (!process_.budget.isEnforced()) {
    return 0;
  }
  const Function::Size size = function.size();
  const Duration cost = kRequestCost + priceOf(size.seen * kRecordsPerTranslation, costs.record);
  // Optimized code wins about twice what the first tier's does.
  return cost.count() * 1000 / std::max<uint64_t>((2 * size.perHit * costs.gain) + extra, 1000);
}

tierup_action Policy::queue(Site& site, uint64_t hitsToAsk) {
  site.phase = Phase::Queued;
  site.hitsToAsk = hitsToAsk;
  return ask(site);
}

tierup_action Policy::ask(Site& site) {
  if (site.hits < site.hitsToAsk) {
    return grant(
        site, static_cast<int32_t>(std::min<uint64_t>(site.hitsToAsk - site.hits, INT32_MAX - 1)));
  }
  if (!canAffordFor(site, Duration()) || !request(site, Phase::Asked, true)) {
    return waitOrRest(site);
  }
  return site.region != nullptr ? TIERUP_RUN : TIERUP_INTERPRET;
}

bool Policy::request(Site& site, Phase phase, bool acceptsFirstTier) {
  const Tier tier = process_.settings.tier;
  acceptsFirstTier = tier == Tier::First || (tier == Tier::Both && acceptsFirstTier);
  // Code that keeps exiting is slower than the interpreter, so its cure gets ahead.
  if (!vm_.session.hasRoom(acceptsFirstTier || phase == Phase::Recompiling)) {
    return false;
  }
  const Spending spending(*this);
  const uint64_t id = vm_.session.request(site, acceptsFirstTier);
  if (id == 0) {
    return false;
  }
  site.request = id;
  site.phase = phase;
  site.patience = 0;
  if (phase != Phase::Promoting) {
    vm_.stats.add(Stat::Recompiles, site.compiles > 0 ? 1 : 0);
    ++site.compiles;
  }
  vm_.session.finishSending();
  return true;
}

// A look costs about as much as thirty quick hits, and a site may also be hit once a second. So the
// hits between two looks follow the clock.
tierup_action Policy::wait(Site& site) {
  constexpr Duration kShortestPause = 50us;
  constexpr Duration kLongestPause = 1ms;
  constexpr int32_t kLeastPatience = 15;
  constexpr int32_t kMostPatience = 16383;
  const Duration now = process_.clock.wallTime();
  const Duration pause = now - std::exchange(site.lastLook, now);
  if (pause < kShortestPause || site.patience < kLeastPatience) {
    site.patience = std::min((2 * site.patience) + 1, kMostPatience);
  } else if (pause > kLongestPause) {
    site.patience /= 2;
  }
  return grant(site, site.patience);
}

bool Policy::Watch::isKeptBy(const Site& other) const {
  return function == other.function->id && site == other.index;
}

tierup_action Policy::waitOrRest(Site& site) {
  constexpr Duration kLongestAbsence = 10ms;
  const tierup_action action = wait(site);
  site.mayRest = site.lastLook < watch_.until && !watch_.isKeptBy(site);
  if (!site.mayRest) {
    watch_ = {site.function->id, site.index, site.lastLook + kLongestAbsence};
  }
  hasSleepers_ = true;
  return action;
}

void Policy::wakeIfDue() {
  // Each site that is woken costs some hits, and most go back to rest.
  constexpr Duration kInterval = 10ms;
  if (!hasSleepers_ || vm_.callbacks.wake == nullptr) {
    return;
  }
  const Duration now = process_.clock.wallTime();
  const auto couldGoOn = [&] {
    return !vm_.session.isStalled() &&
           vm_.session.hasRoom(process_.settings.tier != Tier::Optimized) &&
           canAfford(balanceToStart(kHitsOfSleeper));
  };
  if (now < nextWake_ || (now < watch_.until && !couldGoOn())) {
    return;
  }
  nextWake_ = process_.budget.isEnforced() ? now + kInterval : now;
  hasSleepers_ = false;
  const Spending spending(*this);
  vm_.callbacks.wake(vm_.user);
}

void Policy::profileAgain(Site& site, int32_t delay) const {
  constexpr uint32_t kBursts = 3;
  const uint32_t usual = process_.settings.thresholds.bursts;
  site.phase = site.compiles < kMaxCompiles ? Phase::Profiling : Phase::Abandoned;
  site.request = 0;
  site.bursts = {.count = usual - std::min(usual, kBursts)};
  site.isDelayed = false;
  grant(site, delay);
}

// The site waits, longer each time.
void Policy::startOver(Site& site) const {
  constexpr uint32_t kLongestBackOff = 10;
  profileAgain(site, (process_.settings.thresholds.gap + 1)
                         << std::min(site.compiles, kLongestBackOff));
}

void Policy::onUnanswered(Site& site) {
  if (site.phase == Phase::Promoting) {
    site.region->session = 0;
  } else {
    --site.compiles;
  }
  site.request = 0;
  site.phase = site.region != nullptr ? Phase::Running : Phase::Queued;
}

void Policy::onOutdated(Site& site) {
  if (site.region == nullptr) {
    return startOver(site);
  }
  site.request = 0;
  site.phase = Phase::Running;
}

void Policy::onRefused(Site& site) {
  site.request = 0;
  site.compiles = kMaxCompiles;
  site.phase = site.region != nullptr ? Phase::Running : Phase::Abandoned;
  if (site.region != nullptr) {
    site.region->isFinal = true;
  }
}

}  // namespace tierup::sdk

// The policy for sites that have code: what it wins, what its exits cost, and when it is replaced.
#include <algorithm>
#include <utility>

#include "clients/sdk/policy/policy.h"
#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

using namespace std::chrono_literals;

/// The count of an exit that no new region would cure.
constexpr uint32_t kIncurable = UINT32_MAX;
/// What follows an exit is recorded this often whatever the budget, or no recompile could cure it.
constexpr uint32_t kFewestRecordedMisses = 4;
/// A region is judged each time that it has had this many misses.
constexpr uint32_t kMissesPerJudgement = 32;
/// It is unlinked after this many bad judgements in a row, and for good after so many if it has no
/// cure.
constexpr uint32_t kLossesToSuspend = 4;
constexpr uint32_t kLossesToAbandon = 64;
/// First-tier code is hot once it has done the work of this many instructions.
constexpr uint32_t kHotInstructions = 500'000;

/// The first few recompiles are how a region grows to its working size, so they come quickly.
uint32_t hotCount(const Site& site, const Thresholds& thresholds) {
  constexpr uint32_t kLongestBackOff = 8;
  const uint32_t stage = std::max(site.compiles, 3U) - 3;
  return thresholds.hotExit << std::min(stage, kLongestBackOff);
}

/// About how many instructions the region runs for each entry or turn of a loop.
uint32_t instructionsPerHit(const InstalledRegion& region) {
  constexpr uint64_t kMost = 200;
  uint64_t sum = 0;
  for (const FunctionVersion& compiled : region.functions) {
    sum += region.vm->findFunction(compiled.function)->size().perHit;
  }
  return std::clamp<uint64_t>(sum, 1, kMost);
}

bool hasNews(const InstalledRegion& region) {
  return std::ranges::any_of(region.functions, [&](const FunctionVersion& compiled) {
    const Function* function = region.vm->findFunction(compiled.function);
    return function != nullptr && function->version != compiled.version;
  });
}

/// Every recompile must have something new to work with: a profile that grew, or one speculation
/// fewer. Both are finite, so a site cannot be recompiled for the same reason forever.
bool canMakeProgress(const InstalledRegion& region, const ExitSite& exit) {
  tierup_vm& vm = *region.vm;
  Function* innermost = nullptr;
  for (const ExitFrame& frame : exit.frames) {
    const FunctionVersion& compiled = region.functions[frame.function];
    innermost = vm.findFunction(compiled.function);
    // The VM may have run the inlined frames to their ends, and freed the function.
    if (innermost == nullptr) {
      return false;
    }
    if (innermost->version != compiled.version) {
      return true;
    }
  }
  if (vm.callbacks.distrust == nullptr ||
      !vm.callbacks.distrust(innermost->user, exit.frames.back().offset)) {
    return false;
  }
  ++innermost->version;
  return true;
}

void setCount(InstalledRegion& region, int32_t count) {
  region.code->count() = region.countCollected = count;
}

}  // namespace

void Policy::onInstalled(Site& site, InstalledRegion* replaced) {
  constexpr int32_t kFewestHotHits = 2000;
  InstalledRegion& region = *site.region;
  site.request = 0;
  if (site.isProven || process_.settings.tier == Tier::Optimized) {
    process_.verdicts.noteRepaid(site.function->code);
  }
  const bool isPromotion = std::exchange(site.phase, Phase::Running) == Phase::Promoting;
  vm_.stats.add(Stat::Promotions, isPromotion ? 1 : 0);
  region.lastJudged = process_.clock.wallTime();
  region.missesToRepay = runsToRepay(*site.function, 2 * costs.exit);
  if (region.isFirstTier) {
    region.instructionsPerHit = instructionsPerHit(region);
    region.hotHits =
        std::max<int32_t>(kHotInstructions / region.instructionsPerHit, kFewestHotHits);
    setCount(region, region.hotHits);
  }
  if (replaced != nullptr && replaced->isFirstTier) {
    collectWinnings(*replaced, replaced->code->count());
    // A loop that is running there leaves at its next turn.
    setCount(*replaced, 0);
    // Optimized code does not count, and will likely run as long again.
    process_.budget.credit(isPromotion ? replaced->won : Duration());
  }
  hasSleepers_ = true;
  if (watch_.isKeptBy(site)) {
    watch_ = {};
    nextWake_ = {};
  }
}

void Policy::collectWinnings(InstalledRegion& region, int64_t count) {
  const int64_t hits = std::max<int64_t>(region.countCollected - count, 0);
  const Duration won = priceOf(hits * region.instructionsPerHit, costs.gain);
  region.countCollected = static_cast<int32_t>(count);
  region.won += won;
  process_.budget.credit(won);
}

void Policy::collectAllWinnings() {
  constexpr Duration kInterval = 1ms;
  if (const Duration now = process_.clock.wallTime(); now >= nextCollection_) {
    nextCollection_ = now + kInterval;
    for (InstalledRegion* region : vm_.regions.ofFirstTier()) {
      collectWinnings(*region, region->code->count());
    }
  }
}

// A Hot exit is also a safe point, and the only one of a program that never leaves native code. So
// they go on until the promotion comes, ever further apart.
void Policy::onHot(InstalledRegion& region) {
  constexpr int32_t kMostHitsWhileWaiting = 1 << 21;
  if (region.site == nullptr) {
    return;
  }
  collectWinnings(region, -1);
  if (region.isFinal || process_.settings.tier == Tier::First) {
    region.hotHits = LoadedCode::kNeverHot;
  } else {
    region.hotHits = std::min(region.hotHits + (region.hotHits / 4), kMostHitsWhileWaiting);
  }
  setCount(region, region.hotHits);
}

void Policy::afterHot(InstalledRegion& region) {
  constexpr uint32_t kMissesThatMatter = 32;
  Site* site = region.site;
  if (site != nullptr && !std::exchange(site->isProven, true)) {
    process_.verdicts.noteRepaid(site->function->code);
    vm_.warmStart.leaveProof(*site);
  }
  if (site == nullptr || site->phase != Phase::Running || region.isFinal ||
      process_.settings.tier == Tier::First || !vm_.session.hasRoom(false)) {
    return;
  }
  // Optimizing what is about to be recompiled would be wasted.
  const bool isOutdated = region.misses >= kMissesThatMatter && hasNews(region) && canAfford({});
  if (const uint64_t id = isOutdated ? 0 : vm_.session.promote(region)) {
    site->request = id;
    site->phase = Phase::Promoting;
    vm_.session.finishSending();
  } else {
    request(*site, Phase::Promoting, false);
  }
}

int32_t Policy::onMiss(InstalledRegion& region, uint32_t exit) {
  // What the profile lacks is near the exit, and a long function has much after that.
  constexpr int32_t kShortWindow = 200;
  if (region.site == nullptr) {
    return 0;
  }
  if (++region.misses % kMissesPerJudgement == 0 && process_.budget.isEnforced()) {
    judgeExits(region);
  }
  uint32_t& count = region.exitCounts[exit];
  count += count != kIncurable ? 1 : 0;
  if (count > process_.settings.thresholds.hotExit) {
    return 0;
  }
  if (!process_.budget.isEnforced() || (count == 1 && canAfford({}))) {
    return INT32_MAX;
  }
  // Runs that follow each other mostly show the same.
  constexpr uint32_t kMissesPerRecord = 6;
  return count <= kFewestRecordedMisses || (count % kMissesPerRecord == 0 && canAfford({}))
             ? kShortWindow
             : 0;
}

// The region is losing if its misses cost more than it is known to have won meanwhile, by a share
// of the time that could be noticed.
void Policy::judgeExits(InstalledRegion& region) {
  constexpr int kNoticeableParts = 32;
  if (region.isFirstTier) {
    collectWinnings(region, region.code->count());
  }
  const Duration now = process_.clock.wallTime();
  const Duration won = region.won - std::exchange(region.wonWhenJudged, region.won);
  const Duration loss = priceOf(kMissesPerJudgement, costs.exit) - won;
  const bool isLosing = loss * kNoticeableParts > now - std::exchange(region.lastJudged, now);
  region.losses = isLosing ? region.losses + 1 : 0;
}

void Policy::afterMiss(InstalledRegion& region, uint32_t exit) {
  if (region.site != nullptr) {
    recompile(region, exit);
  }
  const Site* site = region.site;
  if (site == nullptr || region.losses < kLossesToSuspend) {
    return;
  }
  if (site->phase == Phase::Recompiling || (site->compiles < kMaxCompiles && hasNews(region))) {
    suspend(region);
  } else if (region.isFirstTier && region.losses >= kLossesToAbandon &&
             region.exitCounts[exit] == kIncurable) {
    region.site->compiles = kMaxCompiles;
    suspend(region);
  }
}

void Policy::recompile(InstalledRegion& region, uint32_t exit) {
  Site& site = *region.site;
  uint32_t& count = region.exitCounts[exit];
  // Optimized code that seldom exits is better than the first tier's, even with its exits.
  const bool isUrgent = region.losses > 0;
  if (count == kIncurable || count <= hotCount(site, process_.settings.thresholds) ||
      (!isUrgent && count <= region.missesToRepay) || site.phase == Phase::Recompiling ||
      (site.phase == Phase::Promoting && !isUrgent)) {
    return;
  }
  if (site.compiles >= kMaxCompiles || !canMakeProgress(region, region.code->exits()[exit])) {
    count = kIncurable;
  } else if (canAfford({}) && request(site, Phase::Recompiling, isUrgent || region.isFirstTier)) {
    count = 0;
  }
}

void Policy::suspend(InstalledRegion& region) {
  Site& site = *region.site;
  vm_.stats.add(Stat::Suspensions);
  onDropped(region);
  if (site.phase == Phase::Profiling) {
    profileAgain(site, 0);
  }
}

void Policy::onDropped(InstalledRegion& region) {
  Site& site = *region.site;
  vm_.regions.retire(region);
  if (site.phase == Phase::Recompiling) {
    site.phase = Phase::Asked;
  } else {
    startOver(site);
  }
}

}  // namespace tierup::sdk

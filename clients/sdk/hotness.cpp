#include "clients/sdk/hotness.h"

#include <algorithm>
#include <utility>

#include "clients/sdk/settings.h"
#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

constexpr int32_t kMostPatience = 509;
constexpr uint32_t kLongestBackOff = 10;

/// Comes back soon at first, for a site whose every hit is slow.
tierup_action waitAWhile(Site& site) {
  site.patience = std::min((2 * site.patience) + 1, kMostPatience);
  site.countdown() = site.patience;
  return TIERUP_INTERPRET;
}

/// A site may rest only while others look for replies, since nothing else would wake it.
tierup_action waitForRoom(Site& site) {
  const uint32_t looks = site.function->vm.looksForReplies;
  site.mayRest = std::exchange(site.looksSeen, looks) != looks && site.patience > 0;
  return waitAWhile(site);
}

/// Whether the function's other sites have had their chance to take a continuation's runs away.
bool isSettled(const Function& function) {
  bool hasCode = false;
  for (const auto& [index, site] : function.reachedSites) {
    if (site.isPending) {
      return false;
    }
    hasCode = hasCode || site.region != nullptr;
  }
  return hasCode;
}

}  // namespace

tierup_action advance(Site& site, bool isContinuation) {
  const Thresholds& thresholds = settings().thresholds;
  Function& function = *site.function;
  site.mayRest = false;
  if (site.region != nullptr) {
    Regions::relink(*site.region);
    return TIERUP_RUN;
  }
  if (site.isPending) {
    ++function.vm.looksForReplies;
    return waitAWhile(site);
  }
  if (site.compiles >= kMaxCompiles) {
    function.vm.journal.noteRemark(function, "One of its sites has given up asking for code.");
    site.countdown() = INT32_MAX;
    return TIERUP_INTERPRET;
  }
  if (site.noteTries == 0 && function.vm.session.requestFromNote(site)) {
    return site.region != nullptr ? TIERUP_RUN : TIERUP_INTERPRET;
  }
  if (isContinuation && (!site.isDelayed || !isSettled(function))) {
    site.isDelayed = isSettled(function);
    site.bursts = thresholds.bursts - 1;
    site.countdown() = thresholds.continuationDelay;
    return TIERUP_INTERPRET;
  }
  if (site.burstHits > 0) {
    if (--site.burstHits > 0 && function.window > 0) {
      site.countdown() = 0;
      return TIERUP_RECORD;
    }
    site.burstHits = 0;
    // Uneven gaps keep bursts from falling into step with the program's own period.
    site.countdown() = thresholds.gap + static_cast<int32_t>(site.bursts * site.bursts % 7);
    return TIERUP_INTERPRET;
  }
  if (site.bursts < thresholds.bursts) {
    ++site.bursts;
    site.burstHits = thresholds.burstHits;
    site.countdown() = 0;
    function.openWindow();
    return TIERUP_RECORD;
  }
  if (!function.vm.session.request(site)) {
    return waitForRoom(site);
  }
  return site.region != nullptr ? TIERUP_RUN : TIERUP_INTERPRET;
}

void startOver(Site& site) {
  const Thresholds& thresholds = settings().thresholds;
  site.bursts = thresholds.bursts - std::min(thresholds.bursts, 3U);
  site.burstHits = 0;
  site.isDelayed = false;
  site.countdown() = (thresholds.gap + 1) << std::min(site.compiles, kLongestBackOff);
}

void giveUp(Site& site) { site.compiles = kMaxCompiles; }

}  // namespace tierup::sdk

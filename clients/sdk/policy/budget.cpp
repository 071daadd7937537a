#include "clients/sdk/policy/budget.h"

#include <algorithm>

namespace tierup::sdk {

using namespace std::chrono_literals;

namespace {

int64_t allowanceFor(int64_t time, bool isProven) {
  constexpr int64_t kPercent = 100;
  // The first functions that get hot are the likeliest to be all that a program does.
  constexpr Duration kStart = 50ms;
  constexpr int64_t kStartPercent = 4;
  // What a large program spends comes back only if it runs on, or has done so before.
  const Duration youth = isProven ? 0s : 2s;
  return (time + (kStartPercent * std::min(time, kStart.count())) +
          std::max<int64_t>(time - youth.count(), 0)) /
         kPercent;
}

}  // namespace

bool Budget::has(Duration amount) {
  if (!isEnforced_) {
    return true;
  }
  earn();
  return balance_ >= amount.count();
}

void Budget::earn() {
  constexpr Duration kInterval = 1ms;
  const Duration now = clock_.wallTime();
  if (now.count() < nextEarning_) {
    return;
  }
  nextEarning_ = (now + kInterval).count();
  const int64_t time = clock_.processCpuTime().count();
  const int64_t before = earnedUntil_.exchange(time);
  const bool isProven = isProven_;
  if (time < before / 2) {
    // The clock starts again in a forked child, which must not spend its parent's savings again.
    balance_ = allowanceFor(time, isProven);
  } else {
    balance_ += allowanceFor(time, isProven) - allowanceFor(before, isProven);
  }
}

Duration balanceToStart(uint64_t hits) {
  // Sites that are on their way need only a balance of zero, so they come first.
  constexpr Duration kReserve = 100us;
  constexpr Duration kForOneHit = 2s;
  return kReserve + (kForOneHit / static_cast<int64_t>(std::max<uint64_t>(hits, 1)));
}

}  // namespace tierup::sdk

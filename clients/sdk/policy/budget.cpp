#include "clients/sdk/policy/budget.h"

#include <algorithm>

namespace tierup::sdk {

using namespace std::chrono_literals;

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
  if (time < before / 2) {
    // The clock starts again in a forked child, which must not spend its parent's savings again.
    balance_ = time / kParts;
  } else {
    balance_ += (time - before) / kParts;
  }
}

Duration balanceToStart(uint64_t hits) {
  // Sites that are on their way need only a balance of zero, so they come first.
  constexpr Duration kReserve = 100us;
  constexpr Duration kForOneHit = 2s;
  return kReserve + (kForOneHit / static_cast<int64_t>(std::max<uint64_t>(hits, 1)));
}

}  // namespace tierup::sdk

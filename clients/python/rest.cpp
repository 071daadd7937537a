#include "clients/python/rest.h"

#include <ctime>
#include <new>
#include <vector>

#include "clients/python/function.h"

namespace tierup::python {
namespace {

/// With fewer profiled calls than this, a function may be in its only, long one.
constexpr uint64_t kLeastEntries = 16;
/// The woken site that has these first, and so is the hottest, gets the turn.
constexpr int32_t kHitsAfterRest = 63;
constexpr int64_t kLongestRestMilliseconds = 100;

/// By index.
std::vector<uint32_t> resting;
int64_t deadline = 0;

int64_t coarseMilliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

}  // namespace

bool rest(Function& function, int pc) {
  if (!tierup_may_rest(function.handle, pc) || function.entries() < kLeastEntries) {
    return false;
  }
  if (resting.empty()) {
    deadline = coarseMilliseconds() + kLongestRestMilliseconds;
  }
  try {
    resting.push_back(function.index);
  } catch (const std::bad_alloc&) {
    return false;
  }
  function.handle->sites[pc].countdown = kHitsAfterRest;
  return true;
}

void wakeRestingFunctions() {
  for (const uint32_t index : resting) {
    if (const Function* function = Function::all[index]) {
      restartEventsOf(function->code);
    }
  }
  resting.clear();
}

void wakeIfOverdue() {
  if (!resting.empty() && coarseMilliseconds() > deadline) {
    wakeRestingFunctions();
  }
}

}  // namespace tierup::python

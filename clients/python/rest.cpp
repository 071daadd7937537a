#include "clients/python/rest.h"

#include <ctime>
#include <new>
#include <vector>

#include "clients/python/jit.h"

namespace tierup::python {
namespace {

constexpr int kLongestCycle = 32;
/// The woken site that has these first, and so is the hottest, gets the turn.
constexpr int32_t kHitsAfterRest = 63;
constexpr int64_t kOverdueMilliseconds = 100;

/// By index.
std::vector<uint32_t> resting;
int64_t deadline = 0;

int64_t coarseMilliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

bool isRecursion(const PyFrame* frame) {
  const PyFrame* caller = frame->previous;
  for (int depth = 0; depth < kLongestCycle && caller != nullptr; ++depth) {
    if (PyStackRef_AsPyObjectBorrow(caller->f_executable) ==
        PyStackRef_AsPyObjectBorrow(frame->f_executable)) {
      return true;
    }
    caller = caller->previous;
  }
  return false;
}

}  // namespace

bool rest(Function& function, const PyFrame* frame) {
  function.hasRecursed = function.hasRecursed || isRecursion(frame);
  if (function.hasRecursed || !tierup_may_rest(function.handle, 0)) {
    return false;
  }
  if (resting.empty()) {
    deadline = coarseMilliseconds() + kOverdueMilliseconds;
  }
  try {
    resting.push_back(function.index);
  } catch (const std::bad_alloc&) {
    return false;
  }
  function.handle->sites[0].countdown = kHitsAfterRest;
  return true;
}

void wakeRestingFunctions() {
  // A restart would also bring back the events that a tool has disabled.
  if (mustStandDown()) {
    return;
  }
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

#include "clients/python/entry/sleepers.h"

#include <algorithm>
#include <ctime>
#include <unordered_map>

#include "clients/python/entry/events.h"

namespace tierup::python {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

struct Sleeper {
  Event event;
  /// Of its code, which may be gone.
  uint64_t serial;
  nanoseconds due;
  /// Null if it rests.
  nanoseconds* end;
};

auto& sleepers = *new std::vector<Sleeper>;
/// The code objects that have had a sleeper, each with a number that no later one at its address
/// has.
auto& serials = *new std::unordered_map<const PyCodeObject*, uint64_t>;
uint64_t lastSerial = 0;
nanoseconds firstDue = nanoseconds::max();

/// It ticks every few milliseconds, and is quick to read.
nanoseconds coarseTime() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + nanoseconds(now.tv_nsec);
}

bool isGone(const Sleeper& sleeper) {
  const auto found = serials.find(sleeper.event.code);
  return found == serials.end() || found->second != sleeper.serial;
}

PyObject* add(Event event, nanoseconds duration, nanoseconds* end) try {
  state.wakeSleepers = wakeThoseDue;
  // Under a tool, none is woken.
  if (sleepers.size() == sleepers.capacity()) {
    std::erase_if(sleepers, isGone);
    sleepers.reserve(2 * sleepers.size());
  }
  const uint64_t serial = serials.try_emplace(event.code, ++lastSerial).first->second;
  sleepers.push_back({event, serial, coarseTime() + duration, end});
  firstDue = std::min(firstDue, sleepers.back().due);
  return silence();
} catch (const std::bad_alloc&) {
  return Py_None;
}

template <typename Predicate>
void wakeIf(const Predicate& isDue) {
  if (!state.isActive) {
    return;
  }
  const nanoseconds now = preciseTime();
  firstDue = nanoseconds::max();
  std::erase_if(sleepers, [&](const Sleeper& each) {
    if (!isDue(each)) {
      firstDue = std::min(firstDue, each.due);
      return false;
    }
    if (!isGone(each)) {
      restartEventAt(each.event.code, each.event.unit, kToolId);
    }
    if (each.end != nullptr) {
      *each.end = now;
    }
    return true;
  });
}

}  // namespace

PyObject* sleep(Event event, nanoseconds duration, nanoseconds* end) {
  return add(event, duration, end);
}

PyObject* rest(Event event) {
  // Each one that is woken has some hits, and most go back to rest.
  return add(event, 100ms + (std::ssize(sleepers) * 100us), nullptr);
}

void forgetSleepersOf(const PyCodeObject* code) { serials.erase(code); }

void wakeResting() {
  wakeIf([](const Sleeper& each) { return each.end == nullptr; });
}

void wakeThoseDue() {
  if (sleepers.empty()) {
    return;
  }
  if (const nanoseconds now = coarseTime(); now >= firstDue) {
    wakeIf([&](const Sleeper& each) { return each.due <= now; });
  }
}

}  // namespace tierup::python

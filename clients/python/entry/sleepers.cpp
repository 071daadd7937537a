#include "clients/python/entry/sleepers.h"

#include <algorithm>
#include <ctime>

#include "clients/python/entry/events.h"

namespace tierup::python {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

struct Sleeper {
  Event event;
  nanoseconds due;
  /// Null if it rests.
  nanoseconds* end;
};

std::vector<Sleeper> sleepers;
nanoseconds firstDue = nanoseconds::max();

/// It ticks every few milliseconds, and is quick to read.
nanoseconds coarseTime() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + nanoseconds(now.tv_nsec);
}

int onCodeEvent(PyCodeEvent event, PyCodeObject* code) {
  if (event == PY_CODE_EVENT_DESTROY && code->_co_monitoring != nullptr && Py_IsFinalizing() == 0) {
    std::erase_if(sleepers, [&](const Sleeper& each) { return each.event.code == code; });
  }
  return 0;
}

bool watchCode() {
  const ExceptionAside aside;
  return PyCode_AddWatcher(onCodeEvent) >= 0;
}

PyObject* add(const Sleeper& sleeper) try {
  static const bool kIsWatched = watchCode();
  if (!kIsWatched) {
    return Py_None;
  }
  sleepers.push_back(sleeper);
  firstDue = std::min(firstDue, sleeper.due);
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
    restartEventAt(each.event.code, each.event.unit, kToolId);
    if (each.end != nullptr) {
      *each.end = now;
    }
    return true;
  });
}

}  // namespace

PyObject* sleep(Event event, nanoseconds duration, nanoseconds* end) {
  return add({event, coarseTime() + duration, end});
}

PyObject* rest(Event event) {
  // Each one that is woken has some hits, and most go back to rest.
  return add({event, coarseTime() + 100ms + (std::ssize(sleepers) * 100us), nullptr});
}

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

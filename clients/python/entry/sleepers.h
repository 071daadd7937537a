// Calls and loops whose events are off for a while. They are woken from other events, since the
// client has no thread and no timer.
#pragma once

#include <chrono>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// An instruction that has just given an event: a RESUME, or a loop's jump.
struct Event {
  PyCodeObject* code;
  int unit;
};

inline std::chrono::nanoseconds preciseTime() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

/// What the callback gives so that the event does not come again for about this long. `*end` gets
/// the `preciseTime` at which it is woken.
PyObject* sleep(Event event, std::chrono::nanoseconds duration, std::chrono::nanoseconds* end);
/// The same, until `wakeResting`, or for long if that never comes.
PyObject* rest(Event event);

void wakeResting();
/// For each event. It is cheap while nothing sleeps.
void wakeThoseDue();

}  // namespace tierup::python

// Calls and loops whose events are off for a while. The client has no thread and no timer, so they
// are woken from other events, and from native code's calls of the interpreter.
#pragma once

#include <chrono>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// An instruction that has just given an event: a RESUME, or a loop's jump.
struct Event {
  PyCodeObject* code;
  int unit;
  /// Where a jump leads.
  int target = -1;

  [[nodiscard]] bool isJump() const { return target >= 0; }
};

inline std::chrono::nanoseconds preciseTime() {
  return std::chrono::steady_clock::now().time_since_epoch();
}

/// What the callback gives so that the event does not come again for about this long. `*end` gets
/// the `preciseTime` at which it is woken.
PyObject* sleep(Event event, std::chrono::nanoseconds duration, std::chrono::nanoseconds* end);
/// The same, until `wakeResting`, or for long if that never comes.
PyObject* rest(Event event);

/// For code that is being freed.
void forgetSleepersOf(const PyCodeObject* code);

void wakeResting();
/// It is cheap while nothing sleeps.
void wakeThoseDue();

}  // namespace tierup::python

// Counts a large program's calls and loops by samples.
//
// An event costs as much as a short function, and such a program has hundreds of sites that take
// seconds to get hot. So a site that has had a few events sleeps for many times as long as those
// took, and is credited with the hits that it will miss.
//
// Whatever could run on for long stays awake, to wake the others: a loop with no known end, a
// recursion, and a function that a builtin calls.
#pragma once

#include "clients/python/entry/sleepers.h"

namespace tierup::python {

struct Sample {
  /// How many hits to count besides this one.
  int32_t missed = 0;
  /// What the callback gives.
  PyObject* answer = Py_None;
};

/// For an event that has nothing to do but count.
Sample sample(Event event);

}  // namespace tierup::python

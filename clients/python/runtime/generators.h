// Generators and coroutines: making them, and resuming them straight into native code.
#pragma once

#include <optional>

#include "clients/python/runtime/frame.h"

namespace tierup::python {

/// Runs a generator or a coroutine in `frame`, up to its next yield. It takes over `sent`. Nothing,
/// and no effect, if CPython must do it.
std::optional<Status> resumeGenerator(PyThreadState* thread, Frame* caller, Frame* frame,
                                      PyObject* generator, const Value& sent);

/// RETURN_GENERATOR, for a frame that is not published. False if it raised.
bool returnGenerator(PyThreadState* thread, Frame* frame);
/// YIELD_VALUE, for a frame that resumeGenerator runs.
void yieldValue(PyThreadState* thread, Frame* frame);

/// Makes C code that iterates generators, or sends to them, come here first.
void routeGenerators();

}  // namespace tierup::python

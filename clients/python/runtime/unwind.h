// The ways in which the driver gives a frame up: to a handler, to its caller, or to CPython.
#pragma once

#include <optional>

#include "clients/python/runtime/frame.h"

namespace tierup::python {

/// For an exception that an instruction raised, with this much left of the stack. Nothing if the
/// frame is now at a handler.
std::optional<Status> unwind(PyThreadState* thread, Frame* frame, int pc, int depth);
/// RERAISE.
std::optional<Status> reraise(PyThreadState* thread, Frame* frame);

/// Lets CPython's interpreter go on from the start of the frame's instruction.
Status handOver(PyThreadState* thread, Frame* frame);

}  // namespace tierup::python

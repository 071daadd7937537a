// The driver: takes frames on from wherever native code left them, until they finish. It moves
// between native code, the generic executor and CPython's interpreter, and it unwinds.
#pragma once

#include "clients/python/runtime/frame.h"

namespace tierup::python {

inline bool isInterrupted(const PyThreadState* thread) {
  return (__atomic_load_n(&thread->eval_breaker, __ATOMIC_RELAXED) & _PY_EVAL_EVENTS_MASK) != 0;
}

/// Goes on with the segment's top frame, until `root`, which is that or a caller of it, finishes.
Status drive(PyThreadState* thread, Frame* root);

/// Runs code in a frame until the frame finishes.
inline Status run(PyThreadState* thread, Frame* frame, tierup_code code) {
  const auto status = static_cast<Status>(code(thread, frame, frame));
  return status == kResume ? drive(thread, frame) : status;
}
/// The same, from the site where the frame is, which has just given this action.
Status start(PyThreadState* thread, Frame* frame, tierup_action action);

/// Counts a hit of a site. The segments' tops must be right.
inline tierup_action visitSite(Function& function, Place place, bool isContinuation = false) {
  tierup_site& site = function.handle->sites[place.pc];
  if (site.code != nullptr) {
    return TIERUP_RUN;
  }
  return --site.countdown >= 0
             ? TIERUP_INTERPRET
             : tierup_site_reached(function.handle, place.pc, place.offset(), isContinuation);
}

/// A finished frame's result, for C code. Null, with an error set, on failure.
PyObject* boxResult(Frame* frame);

// What native code calls.

/// The entry of a function that has no native code.
int64_t resumeInDriver(void* thread, void* frame, void* slots);
Status resumeAfterExit(PyThreadState* thread, Frame* frame, const tierup_exit& exit);
/// The code to go on with at an offset.
tierup_code linkAt(PyThreadState* thread, int64_t offset);
/// For an instruction that ends the frame, or that CPython must run. Gives the region's status.
Status leaveFrame(PyThreadState* thread, Frame* frame);
/// For a callee whose code did not simply return.
void finishCall(PyThreadState* thread, Frame* caller, Frame* callee, int64_t status);
/// Runs the frame's instruction with the generic executor. True if it jumped.
bool executeInstruction(PyThreadState* thread, Frame* frame);

}  // namespace tierup::python

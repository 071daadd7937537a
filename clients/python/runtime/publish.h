// Shows native frames to CPython, and moves frames between the two.
//
// A published frame's CPython frame is in the thread's chain, with the right position and locals.
// It borrows the objects, and owns only the boxes of unboxed numbers. While native code runs, it
// goes stale, and nothing looks. A generator's frame is shown in the generator's own.
#pragma once

#include "clients/python/jit.h"
#include "clients/python/runtime/frame.h"

namespace tierup::python {

/// Publishes a frame and its callers, before anything that may run Python code. On failure, ends
/// the process: CPython itself has no way to do without a frame that it is already running.
void publish(PyThreadState* thread, Frame* frame);

/// Takes over what was assigned through `f_locals`. If there was any, sets the frame's trap.
void takeEdits(Frame* frame);

/// After code has run that may have done anything: sets the trap if native code cannot go on.
inline void recheck(const PyThreadState* thread, Frame* frame) {
  if (frame->shown->frame_obj != nullptr) [[unlikely]] {
    takeEdits(frame);
  }
  if (mustStandDown() || frame->depth + Segment::kDepthMargin >= thread->py_recursion_limit)
      [[unlikely]] {
    frame->trap = 1;
  }
}

/// Frees what was set aside, with this frame, which may be null, as the current one.
void runFinalizers(PyThreadState* thread, Frame* frame);

/// These move a reference. Failing to box a number, or a null Object, ends the process.
_PyStackRef referenceTo(const Value& value);
Value valueOf(_PyStackRef reference);

/// Moves a running interpreter's locals and stack into a native frame.
void adopt(Frame* frame, const Function& function, PyFrame* source);
/// Moves a frame's locals and stack into its CPython frame, which is left at a place's start. The
/// frame must have one.
void surrender(Frame* frame, int pc, int depth);

/// For a frame that CPython has taken out of the chain, or is about to: its caller is the top.
void leaveChain(PyThreadState* thread, Frame* frame);
/// Does without a published frame's CPython frame. False, with no effect, if something needs it.
bool unlinkFrame(PyThreadState* thread, Frame* frame);
/// Drops a finished frame's locals and its CPython frame, and runs the finalizers. `position`
/// is where a frame object is to say that it ended, if not at the frame's instruction.
void tearDown(PyThreadState* thread, Frame* frame, _Py_CODEUNIT* position = nullptr);
/// After a call from inlined frames that published them: unlinks them, or else sets a trap.
void unlinkInlined(PyThreadState* thread, Frame* own);

/// A function that never runs, whose frames reserve room in CPython's stack. It is made on first
/// use, and is null, with an error set, if that fails.
PyObject* placeholderFunction();

}  // namespace tierup::python

// Native code runs in CPython's own frames. This is how it gets into one, and how the interpreter
// goes on where it stops.
//
// Inlined callees, and the arguments of a direct call, lie on CPython's data stack from the top
// that it had on entry. Native code uses that room without asking, so each entry makes sure of it.
#pragma once

#include "clients/python/runtime/function.h"

namespace tierup::python {

/// The limits on inlining, from which the room follows.
inline constexpr int kMostInlinedFrames = 6;
inline constexpr int kLargestInlinedFrame = 64;
/// In slots. One more frame is for the start of a callee that is not inlined.
inline constexpr int kInlineRoom = (kMostInlinedFrames + 1) * kLargestInlinedFrame;
/// Native code starts only this far from the recursion limit, so that it never reaches it.
inline constexpr int kDepthMargin = kMostInlinedFrames + 2;
/// Native code starts only within 1/16 of the top of the C stack. The rest is left to C, since the
/// interpreter needs none for Python's calls.
inline constexpr int kStackShareShift = 4;

/// What a frame's `return_offset` says while native code runs in it. CPython sets that field
/// before it needs it.
enum Arrival : uint16_t {
  kCalledNatively = 0,
  /// A generator is resumed, or a callback is called, for one of the consumers of consumers.h.
  kForAny,
  kForAll,
  kForList,
  kForSet,
  kForDict,
  kForIntSum,
  kForFloatSum,
  kForMin,
  kForMax,
  /// Only callbacks: a `filter`'s for any consumer, the same for a list, and the key of a sort.
  kForFilter,
  kForFilteredList,
  kForKeys,
  kEntered = UINT16_MAX - 1,
  /// A running interpreter has lent the frame, and must get it back.
  kLent = UINT16_MAX,
};

inline uint32_t& epochOf(PyFrame* frame) {
  return *as<uint32_t>(as<char>(frame) + kFramePaddingOffset);
}

/// Whether the native code of this frame may go on, after a call.
inline bool isCurrent(PyFrame* frame) {
  noticeTools();
  return epochOf(frame) == state.epoch;
}

inline bool hasNativeStack(PyThreadState* thread) {
  const _PyThreadStateImpl& own = privatePartOf(thread);
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return own.c_stack_top - here < (own.c_stack_top - own.c_stack_soft_limit) >> kStackShareShift;
}

inline bool mayRunNatively(PyThreadState* thread) {
  return state.isActive && thread->py_recursion_remaining > kDepthMargin && hasNativeStack(thread);
}

/// Sees to it that the data stack has this many free slots in one piece, and native code's room.
class StackRoom {
 public:
  StackRoom(PyThreadState* thread, int slots) : thread_(thread) {
    if (!isThere(thread, slots)) [[unlikely]] {
      grow();
    }
  }
  ~StackRoom() {
    if (chunk_ != nullptr) [[unlikely]] {
      shrink();
    }
  }
  StackRoom(const StackRoom&) = delete;
  StackRoom& operator=(const StackRoom&) = delete;

  static bool isThere(const PyThreadState* thread, int slots) {
    return thread->datastack_limit - thread->datastack_top > slots + kInlineRoom;
  }
  explicit operator bool() const { return isThere_; }

 private:
  void grow();
  void shrink();

  PyThreadState* thread_;
  _PyStackChunk* chunk_ = nullptr;
  bool isThere_ = true;
};

inline void moveTo(PyFrame* frame, Place place) {
  frame->instr_ptr = _PyFrame_GetBytecode(frame) + place.unit;
  frame->stackpointer = frame->localsplus + place.height;
}

/// Makes a frame the thread's innermost.
inline void link(PyThreadState* thread, PyFrame* frame) {
  frame->previous = std::exchange(thread->current_frame, frame);
  --thread->py_recursion_remaining;
}

inline void unlink(PyThreadState* thread, PyFrame* frame) {
  forgetIfProfiled(thread, frame);
  thread->current_frame = frame->previous;
  ++thread->py_recursion_remaining;
}

/// Pushes and links the frame at the top of the data stack, whose function is in its slot.
void pushFrame(PyThreadState* thread, PyFrame* frame);

/// Takes the interpreter from where native code stopped to the end of `root`, or to its next yield.
/// Gives what that gives.
PyObject* finish(PyThreadState* thread, PyFrame* root, int64_t status);

/// Runs a function's code in a frame that is set up and linked, with a StackRoom.
[[gnu::always_inline]] inline PyObject* run(PyThreadState* thread, PyFrame* frame, tierup_code code,
                                            Arrival arrival) {
  frame->return_offset = arrival;
  epochOf(frame) = state.epoch;
  const int64_t status = code(thread, frame, thread->datastack_top);
  return status >= kLowestObject ? reinterpret_cast<PyObject*>(status)
                                 : finish(thread, frame, status);
}

/// `run`, with the bookkeeping for a caller that is not native code if the frame is kEntered.
[[gnu::always_inline]] inline PyObject* start(PyThreadState* thread, PyFrame* frame,
                                              tierup_code code, Arrival arrival) {
  if (arrival != kEntered) {
    return run(thread, frame, code, arrival);
  }
  ++state.openEntries;
  PyObject* result = run(thread, frame, code, kEntered);
  --state.openEntries;
  if (state.isOutOfMemory) [[unlikely]] {
    state.isOutOfMemory = false;
    Py_XDECREF(result);
    return PyErr_NoMemory();
  }
  return result;
}

/// Runs native code in the frame of a running interpreter, and leaves it where that goes on.
void borrow(PyThreadState* thread, PyFrame* frame, tierup_code code);

/// Where the slots of a region's inlined frames start.
void* inlineRoomOf(PyThreadState* thread, PyFrame* root);

/// Completes the frames that an exit has written. It runs no Python code.
int64_t completeFrames(PyThreadState* thread, PyFrame* root, const tierup_exit& exit);

}  // namespace tierup::python

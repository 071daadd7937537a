// The frames that native code runs in.
//
// They hold unboxed numbers, so they are not CPython's. One gets a CPython frame, which shows its
// position and locals, only when something is about to run that could look: see publish.h.
#pragma once

#include <cstdint>
#include <functional>

#include "clients/python/function.h"
#include "clients/python/value.h"

// Inlines a function's own calls. GCC's `flatten` inlines theirs too, and so on through the whole
// module, until its link runs out of memory.
#ifdef __clang__
#define TIERUP_INLINE_CALLS [[gnu::flatten]]
#else
#define TIERUP_INLINE_CALLS
#endif

namespace tierup::python {

/// What native code returns, and what becomes of a frame.
enum Status : int64_t {
  /// The frame is gone, and its result, or what it yields, is in its first slot.
  kReturned,
  /// The driver must go on with the segment's top frame.
  kResume,
  kRaised,
  /// The interpreter that lent the frame has it again.
  kHandedBack,
};

/// A frame's slots are this header, its function, its locals and its stack. A callee's frame
/// starts in its caller's stack, where its result will be.
struct Frame {
  static constexpr int kCallableSlot = 2;
  static constexpr int kFirstLocal = 3;

  /// Null in a frame that CPython called.
  Frame* caller;
  /// The address of a Function's points, plus a Place's offset.
  uintptr_t position;
  /// The CPython frame that shows this one, if any.
  PyFrame* shown;
  /// How many Python frames the thread has, up to this one.
  int32_t depth;
  /// Native code must exit when its call returns.
  int32_t trap;
  /// The function; or the generator, unless an interpreter lent the frame.
  Value callable;

  [[nodiscard]] const Point& point() const {
    return *reinterpret_cast<const Point*>(position & ~(sizeof(Point) - 1));
  }
  [[nodiscard]] Function& function() const { return *point().function; }
  [[nodiscard]] Place place() const {
    return {point().pc, static_cast<int>(position % sizeof(Point))};
  }
  void moveTo(const Function& own, Place place) {
    position = reinterpret_cast<uintptr_t>(own.points.data()) + place.offset();
  }
  void moveTo(Place place) { moveTo(function(), place); }
  Value& result() { return *reinterpret_cast<Value*>(this); }
  Value* locals() { return reinterpret_cast<Value*>(this + 1); }
  Value* stack(const Function& own) { return locals() + own.locals; }
  [[nodiscard]] bool isLinked() const { return shown != nullptr; }

  static Frame* at(Value* slots) { return reinterpret_cast<Frame*>(slots); }
  /// Fills in the header.
  void open(Frame* from, int callerDepth, const Function& own, Place place) {
    caller = from;
    moveTo(own, place);
    shown = nullptr;
    depth = callerDepth + 1;
    trap = 0;
  }
};
static_assert(sizeof(Frame) == Frame::kFirstLocal * sizeof(Value));

/// The frames of one entry from CPython. Each entry has its own, so threads and greenlets need
/// nothing more. A segment is aligned to its size, so a frame leads to it.
struct alignas(64) Segment {
  static constexpr uintptr_t kBytes = uintptr_t{512} << 10U;
  /// A frame that starts below this has room, with all that is inlined into it.
  static constexpr uintptr_t kUsableBytes = kBytes - (uintptr_t{128} << 10U);
  /// Native code counts only real calls, so it keeps this far from the recursion limit.
  static constexpr int kDepthMargin = 40;

  /// Null if there is no memory for one.
  static Segment* acquire();
  void release();
  static Segment& of(const void* slot) {
    return *reinterpret_cast<Segment*>(reinterpret_cast<uintptr_t>(slot) & ~(kBytes - 1));
  }
  Frame* first() { return reinterpret_cast<Frame*>(this + 1); }

  static void forEachFrame(const std::function<void(Frame*)>& visit);
  static void trapAllFrames() {
    forEachFrame([](Frame* frame) { frame->trap = 1; });
  }

  uintptr_t stackLimit = 0;
  /// The innermost frame, as of the last time that the driver or CPython had control.
  Frame* top = nullptr;
  /// The frame, if any, that a running interpreter lent and must get back.
  Frame* borrowed = nullptr;
  /// How the driver is to go on.
  bool hasExited = false;
  bool isRecording = false;
  Segment* nextIdle = nullptr;
};

inline bool hasNativeStack(uintptr_t limit) {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) >= limit;
}

/// Whether a frame at this place and depth may run native code.
inline bool hasRoom(const PyThreadState* thread, const void* slots, int depth) {
  return depth + Segment::kDepthMargin < thread->py_recursion_limit &&
         reinterpret_cast<uintptr_t>(slots) % Segment::kBytes < Segment::kUsableBytes &&
         hasNativeStack(Segment::of(slots).stackLimit);
}

inline int depthOf(const PyThreadState* thread) {
  return thread->py_recursion_limit - thread->py_recursion_remaining;
}

}  // namespace tierup::python

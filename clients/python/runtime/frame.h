// The frames that native code runs in.
//
// They hold unboxed numbers, so they are not CPython's. One gets a CPython frame, which shows its
// position and locals, only when something is about to run that could look: see publish.h.
#pragma once

#include <cstdint>
#include <functional>

#include "clients/python/function.h"
#include "clients/python/value.h"

namespace tierup::python {

/// What native code returns, and what becomes of a frame.
enum Status : int64_t {
  /// The frame is gone, and its result is in its first slot.
  kReturned,
  /// The driver must go on with the segment's top frame.
  kResume,
  kRaised,
  /// As kReturned, but the generator can go on.
  kYielded,
  /// The interpreter that lent the frame has it again.
  kHandedBack,
};

/// A frame's slots are this header, its function, its locals and its stack. A callee's frame
/// starts in its caller's stack, where its result will be.
struct Frame {
  static constexpr int kCallableSlot = 2;
  static constexpr int kFirstLocal = 3;
  /// In `shown`: the generator's frame that this one came from, which is in no chain yet.
  static constexpr uintptr_t kParked = 1;

  /// Null in a frame that CPython called.
  Frame* caller;
  /// A Function's index, and a Place's offset.
  uint64_t position;
  /// The CPython frame that shows this one, if any.
  uintptr_t shown;
  /// How many Python frames the thread has, up to this one.
  int32_t depth;
  /// Native code must exit when its call returns.
  int32_t trap;
  Value callable;

  [[nodiscard]] Function& function() const { return *Function::all[position >> 32U]; }
  [[nodiscard]] Place place() const { return Place::fromOffset(static_cast<uint32_t>(position)); }
  void moveTo(Place place) { position = (position & ~uint64_t{UINT32_MAX}) | place.offset(); }
  Value& result() { return *reinterpret_cast<Value*>(this); }
  Value* locals() { return reinterpret_cast<Value*>(this + 1); }
  Value* stack(const Function& own) { return locals() + own.code->co_nlocalsplus; }
  [[nodiscard]] bool isLinked() const { return shown != 0 && (shown & kParked) == 0; }
  [[nodiscard]] PyFrame* pyFrame() const { return reinterpret_cast<PyFrame*>(shown & ~kParked); }

  static Frame* at(Value* slots) { return reinterpret_cast<Frame*>(slots); }
  /// Fills in the header.
  void open(Frame* from, int callerDepth, const Function& own, Place place) {
    caller = from;
    position = (uint64_t{own.index} << 32U) | place.offset();
    shown = 0;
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

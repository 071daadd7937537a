#include "clients/python/runtime/drive.h"

#include <algorithm>
#include <optional>
#include <span>

#include "clients/python/profile/recorder.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/step.h"
#include "clients/python/runtime/unwind.h"

namespace tierup::python {
namespace {

/// From `link` to the code that it gives, which runs at once.
uint32_t linkedOffset = 0;

void markFinalizer(Function& function, int pc) {
  tierup_observe_bits(function.handle, &function.handle->profile[pc].flags, kSeenFinalizer);
}

Status returnValue(PyThreadState* thread, Frame* frame) {
  const Value result = *frame->stack(frame->function());
  tearDown(thread, frame);
  frame->result() = result;
  return kReturned;
}

Status toDriver(Frame* frame, bool hasExited) {
  Segment& segment = Segment::of(frame);
  segment.top = frame;
  segment.hasExited = hasExited;
  segment.isRecording = false;
  return kResume;
}

/// A site's code, with the frame as that code expects it.
tierup_code prepareEntry(Frame* frame, const Function& function, int pc) {
  if (function.bytecode[pc].isLoopHeader) {
    unboxLocals(frame, function);
  }
  frame->trap = 0;
  return function.handle->sites[pc].code;
}

int64_t followLink(void* thread, void* own, void*) {
  auto* frame = static_cast<Frame*>(own);
  const Function& function = frame->function();
  const Place place = Place::fromOffset(linkedOffset);
  frame->moveTo(place);
  // The first site starts with the prologue, which would come back here for ever.
  if (place.pc == 0 || function.handle->sites[place.pc].code == nullptr) {
    return toDriver(frame, place.pc == 0);
  }
  const tierup_code code = prepareEntry(frame, function, place.pc);
  // A loop may go through links for ever.
  return isInterrupted(static_cast<PyThreadState*>(thread)) &&
                 function.bytecode[place.pc].isLoopHeader
             ? toDriver(frame, true)
             : code(thread, frame, frame);
}

class Driver {
 public:
  Driver(PyThreadState* thread, Frame* root)
      : thread_(thread), root_(root), segment_(Segment::of(root)) {}

  Status run() {
    takeOver();
    for (;;) {
      Frame* caller = frame_->caller;
      const Outcome outcome = thread_->current_exception != nullptr ? raise() : advance();
      if (outcome == kResume) {
        takeOver();
      } else if (outcome && frame_ == root_) {
        return *outcome;
      } else if (outcome) {
        frame_ = caller;
        isAtLink_ = true;
        const Place call = frame_->place();
        frame_->moveTo({call.pc, Place::kReturned + call.kept()});
      }
    }
  }

 private:
  /// Nothing while the frame goes on here.
  using Outcome = std::optional<Status>;

  void takeOver() {
    frame_ = segment_.top;
    skipsSite_ = segment_.hasExited;
    isAtLink_ = !skipsSite_;
    isRecording_ = segment_.isRecording;
  }

  Outcome raise() {
    const Place place = frame_->place();
    return afterUnwinding(unwind(thread_, frame_, place.pc,
                                 frame_->function().bytecode[place.pc].base() + place.kept()));
  }

  Outcome afterUnwinding(Outcome outcome) {
    skipsSite_ = false;
    isAtLink_ = true;
    return outcome;
  }

  Outcome advance() {
    Function& function = frame_->function();
    const Place place = frame_->place();
    if (place.stage == Place::kStart) {
      return beforeInstruction(function, place.pc);
    }
    if (place.stage == Place::kPrologue) {
      return enterFunction(function);
    }
    if (place.stage == Place::kLeaving) {
      return finishLeaving(function, place.pc);
    }
    if (place.stage < Place::kDone) {
      Step step(thread_, frame_);
      step.complete(place);
      frame_->moveTo({place.pc, step.hasJumped ? Place::kJumped : Place::kDone});
      return std::nullopt;
    }
    if (hasSetAside()) {
      markFinalizer(function, place.pc);
      runFinalizers(thread_, frame_);
    }
    frame_->moveTo({place.stage == Place::kDone ? place.pc + 1 : function.bytecode[place.pc].jump});
    return std::nullopt;
  }

  [[nodiscard]] bool mayRunNatively() const {
    return !mustStandDown() && hasRoom(thread_, frame_, frame_->depth);
  }

  tierup_action visit(Function& function, Place place, bool isContinuation) {
    segment_.top = frame_;
    const tierup_action action =
        mayRunNatively() ? visitSite(function, place, isContinuation) : TIERUP_INTERPRET;
    isRecording_ = isRecording_ || action == TIERUP_RECORD;
    return action;
  }

  Outcome runSite(const Function& function, int pc) {
    return static_cast<Status>(prepareEntry(frame_, function, pc)(thread_, frame_, frame_));
  }

  Outcome enterFunction(Function& function) {
    const bool isSite = !std::exchange(skipsSite_, true);
    const tierup_action action = isSite ? visit(function, frame_->place(), false) : TIERUP_RECORD;
    if (action == TIERUP_RUN) {
      return runSite(function, 0);
    }
    if (function.isGenerator) {
      enterGenerator(thread_, frame_);
    } else {
      std::fill(frame_->locals() + function.parameters, frame_->stack(function), Value());
      frame_->moveTo({0});
    }
    return action == TIERUP_INTERPRET ? Outcome(handOver(thread_, frame_)) : std::nullopt;
  }

  /// Native code has dropped the locals, and found something to finalize.
  Outcome finishLeaving(Function& function, int pc) {
    const Instruction& i = function.bytecode[pc];
    Value* operands = frame_->stack(function) + i.base();
    const Value result =
        i.opcode == BUILD_TUPLE ? Value::of(newTupleOrDie(operands, i.arg)) : operands[0];
    leaveChain(thread_, frame_);
    if (hasSetAside()) {
      markFinalizer(function, i.opcode == BUILD_TUPLE ? pc + 1 : pc);
      runFinalizers(thread_, frame_->caller);
    }
    frame_->result() = result;
    return kReturned;
  }

  Outcome beforeInstruction(Function& function, int pc) {
    const Instruction& i = function.bytecode[pc];
    const bool polls =
        i.isLoopHeader ||
        (i.opcode == RESUME && (i.arg & RESUME_OPARG_LOCATION_MASK) < RESUME_AFTER_YIELD_FROM);
    if (polls && isInterrupted(thread_)) {
      publish(thread_, frame_);
      const bool hasRaised = _Py_HandlePending(thread_) != 0;
      recheck(thread_, frame_);
      if (hasRaised) {
        return afterUnwinding(unwind(thread_, frame_, pc, i.depth));
      }
      skipsSite_ = false;
    }
    if (i.start >= 0 && (i.isForeign || mustStandDown())) {
      if (isRecording_) {
        tierup_record(function.handle, pc);
      }
      return handOver(thread_, frame_);
    }
    const bool isContinuation = std::exchange(isAtLink_, false) && !i.isLoopHeader;
    if (!std::exchange(skipsSite_, false) && pc > 0 && (i.isLoopHeader || isContinuation)) {
      const tierup_action action = visit(function, {pc}, isContinuation);
      if (action == TIERUP_RUN) {
        return runSite(function, pc);
      }
      if (action == TIERUP_INTERPRET && i.isLoopHeader && !isRecording_) {
        return handOver(thread_, frame_);
      }
    }
    // Recording may invalidate code, which visits the frames. A callee's native return leaves its
    // own frame as the top.
    segment_.top = frame_;
    const bool isRecorded = isRecording_ && recordOperands(frame_, function, pc);
    isRecording_ = isRecorded;
    return execute(function, pc, isRecorded);
  }

  Outcome execute(Function& function, int pc, bool isRecorded) {
    const Instruction& i = function.bytecode[pc];
    switch (i.opcode) {
      case RETURN_VALUE:
      case YIELD_VALUE:
        return leave(function, pc);
      case RERAISE:
        return afterUnwinding(reraise(thread_, frame_));
      default:
        break;
    }
    Step step(thread_, frame_);
    const bool hasSucceeded = step.run();
    if (isRecorded) {
      recordOutcome(function, pc, step.seen, step.hasJumped,
                    hasSucceeded && i.produced == 1 && !step.hasJumped ? step.operands : nullptr);
    }
    if (hasSucceeded) {
      frame_->moveTo({step.hasJumped ? i.jump : pc + 1});
    }
    return std::nullopt;
  }

  Status leave(const Function& function, int pc) {
    if (segment_.borrowed == frame_) {
      return handOver(thread_, frame_);
    }
    const uint32_t index = function.index;
    const size_t runs = finalizerRuns;
    const bool wasLinked = frame_->isLinked();
    const Status status = leaveFrame(thread_, frame_);
    if (!wasLinked && runs != finalizerRuns && Function::all[index] != nullptr) {
      markFinalizer(*Function::all[index], pc);
    }
    return status;
  }

  PyThreadState* thread_;
  Frame* root_;
  Segment& segment_;
  Frame* frame_ = nullptr;
  /// Native code has just left from here, so at least one instruction must run before it goes on.
  bool skipsSite_ = false;
  /// Here is a place that may deserve code of its own.
  bool isAtLink_ = false;
  bool isRecording_ = false;
};

}  // namespace

Status drive(PyThreadState* thread, Frame* root) { return Driver(thread, root).run(); }

Status start(PyThreadState* thread, Frame* frame, tierup_action action) {
  if (action == TIERUP_RUN) {
    return run(thread, frame, prepareEntry(frame, frame->function(), frame->place().pc));
  }
  toDriver(frame, true);
  Segment::of(frame).isRecording = true;
  return drive(thread, frame);
}

PyObject* boxResult(Frame* frame) {
  PyObject* result = box(frame->result());
  return result != nullptr ? result : PyErr_NoMemory();
}

int64_t resumeInDriver(void*, void* frame, void*) {
  return toDriver(static_cast<Frame*>(frame), false);
}

Status resumeAfterExit(PyThreadState* thread, Frame* frame, const tierup_exit& exit) {
  // Inlined frames that a call published, and that could not be unlinked, have right headers.
  const bool areLinked = frame->isLinked() && thread->current_frame != frame->shown;
  auto* slots = reinterpret_cast<Value*>(frame);
  for (const tierup_frame& each : std::span(exit.frames, exit.frame_count)) {
    const Place place = Place::fromOffset(each.offset);
    Frame* caller = std::exchange(frame, Frame::at(slots + each.base));
    if (&each == exit.frames || areLinked) {
      frame->moveTo(place);
    } else {
      frame->open(caller, caller->depth, *static_cast<Function*>(each.function), place);
    }
  }
  toDriver(frame, true);
  Segment::of(frame).isRecording = exit.record;
  return kResume;
}

tierup_code linkAt(PyThreadState*, int64_t offset) {
  linkedOffset = offset;
  return followLink;
}

TIERUP_INLINE_CALLS Status leaveFrame(PyThreadState* thread, Frame* frame) {
  const int opcode = frame->function().bytecode[frame->place().pc].opcode;
  if (Segment::of(frame).borrowed == frame || (opcode != RETURN_VALUE && opcode != YIELD_VALUE)) {
    return toDriver(frame, true);
  }
  if (opcode == RETURN_VALUE) {
    return returnValue(thread, frame);
  }
  yieldValue(thread, frame);
  return kReturned;
}

void finishCall(PyThreadState* thread, Frame* caller, Frame* callee, int64_t status) {
  if (status < 0) {
    status = toDriver(callee, false);
  }
  if ((status == kResume ? drive(thread, callee) : status) == kRaised) {
    caller->trap = 1;
  }
}

bool executeInstruction(PyThreadState* thread, Frame* frame) {
  Step step(thread, frame);
  step.run();
  return step.hasJumped;
}

}  // namespace tierup::python

#include "clients/python/entry/sites.h"

#include <algorithm>
#include <span>

#include "clients/python/entry/connection.h"
#include "clients/python/entry/events.h"
#include "clients/python/entry/intercepts.h"
#include "clients/python/entry/outage.h"
#include "clients/python/entry/sampling.h"
#include "clients/python/profile/program.h"
#include "clients/python/profile/recorder.h"
#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/numbers.h"
#include "clients/python/runtime/reserve.h"
#include "clients/sdk/transport/thread_state.h"

namespace tierup::python {
namespace {

/// A woken site that has these first, and so is the hottest, gets the turn to ask for code.
constexpr int32_t kHitsAfterRest = 63;
/// A site rests after this many hits that could not start the native code that it has.
constexpr uint32_t kMostWastedHits = 64;
/// Nor is a site sampled before its code has had these.
constexpr uint16_t kHitsBeforeVerdict = 16;
/// How many calls of a short callee are profiled for its caller's sake.
constexpr uint64_t kCalleeSamples = 24;
constexpr int kLongestProfiledCallee = 200;

/// By the code's serial number, so that cold code needs no memory of its own. Unlike its address,
/// that is the same in each run of a program, and so are the requests that the cache must match.
std::array<uint16_t, 8192> coldCounts;

/// Backward jumps that were counted.
uint64_t jumps = 0;

/// The same for each copy of a script that is compiled again and again.
uint64_t likenessOf(PyCodeObject* code) {
  const auto hash = [](PyObject* text) {
    return static_cast<uint64_t>(PyUnicode_Type.tp_hash(text));
  };
  return hash(code->co_qualname) + (3 * hash(code->co_filename)) +
         (static_cast<uint64_t>(code->co_firstlineno) << 20U) + Py_SIZE(code);
}

int unitOf(PyObject* byteOffset) {
  return static_cast<int>(intOf(byteOffset) / static_cast<int64_t>(sizeof(_Py_CODEUNIT)));
}

Event eventOf(PyObject* const* arguments) {
  return {as<PyCodeObject>(arguments[0]), unitOf(arguments[1])};
}

/// Counts a hit, and calls `reach` if the code is warm. Gives what the callback gives.
template <typename Reach>
PyObject* countHit(Event event, bool isLoop, const Reach& reach) {
  PyThreadState* thread = holderOfLock();
  PyFrame* frame = thread->current_frame;
  PyCodeObject* code = event.code;
  noticeTools();
  if (!state.isActive) [[unlikely]] {
    interceptEndOfTracing();
    return rest(event);
  }
  wakeThoseDue();
  if (Function::of(code) == nullptr) {
    static const int32_t warmup = tierup_warmup(kWarmup);
    uint16_t& count = coldCounts[code->co_version % coldCounts.size()];
    if (++count == kHitsBeforeVerdict && tierup_is_vain(likenessOf(code))) {
      count = 0;
      return silence();
    }
    if (count < warmup) {
      const Sample sampled = count > kHitsBeforeVerdict ? sample(event, isLoop) : Sample();
      count += sampled.missed;
      return sampled.answer;
    }
    count = 0;
    if (const Function* made =
            connect() ? program().warm(_PyFrame_GetFunction(frame), code, frame->f_locals)
                      : nullptr) {
      tierup_function_admitted(made->handle, likenessOf(code), warmup);
    }
  }
  Function* function = Function::running(frame);
  return function != nullptr ? reach(thread, *function) : silence();
}

tierup_action reachSite(Function& function, int site, bool isContinuation = false) {
  if (--function.handle->sites[site].countdown >= 0) {
    return TIERUP_INTERPRET;
  }
  keepBallast();
  const Place place = site == 0 ? function.entryPlace() : function.startOf(site);
  const tierup_action action =
      tierup_site_reached(function.handle, site, place.offset(), isContinuation);
  if (action == TIERUP_RECORD) {
    setStepping(function, true);
  }
  return action;
}

PyObject* countDown(tierup_site& site, Event event, bool isLoop) {
  const Sample sampled = sample(event, isLoop);
  site.countdown -= 1 + sampled.missed;
  return sampled.answer;
}

PyObject* wasteHit(Function& function, Event event) {
  return ++function.wastedHits % kMostWastedHits == 0 ? rest(event) : Py_None;
}

/// What the callback gives for a site that has just been told to go on interpreting.
PyObject* keepWaiting(Function& function, int site, Event event) {
  if (function.handle->sites[site].countdown == INT32_MAX) {
    return silence();
  }
  bool mayRest = false;
  if (tierup_is_stalled(program().vm())) {
    sdk::runGuarded([&] {
      mayRest = mayRestInOutage(PyThreadState_GetUnchecked()->current_frame, function, site, jumps);
    });
  }
  return mayRest ? rest(event) : Py_None;
}

bool isRecursion(const PyFrame* frame) {
  constexpr int kLongestCycle = 32;
  const PyFrame* caller = frame->previous;
  for (int depth = 0; depth < kLongestCycle && caller != nullptr; ++depth) {
    if (objectOf(caller->f_executable) == objectOf(frame->f_executable)) {
      return true;
    }
    caller = caller->previous;
  }
  return false;
}

/// The frame at hand stays interpreted. Later calls and resumptions go to native code themselves.
PyObject* reachEntry(PyThreadState* thread, Function& function, Event event, bool isCall) {
  tierup_site& site = function.handle->sites[0];
  if (site.countdown > 0) {
    return countDown(site, event, !isCall);
  }
  const tierup_action action = reachSite(function, 0);
  if (action == TIERUP_RUN) {
    if (hasNativeStack(thread)) {
      routeIfCompiled(objectOf(thread->current_frame->f_funcobj));
    }
    return wasteHit(function, event);
  }
  if (action == TIERUP_RECORD) {
    return Py_None;
  }
  // Loops and recursions go on counting: they may be all that is left to look for replies.
  function.hasRecursed = function.hasRecursed || isRecursion(thread->current_frame);
  if (isCall && !function.hasRecursed && tierup_may_rest(function.handle, 0)) {
    site.countdown = kHitsAfterRest;
    return rest(event);
  }
  return keepWaiting(function, 0, event);
}

/// The share of a loop's iterations that yield; nothing if it has no way to.
std::optional<double> yieldShareOf(const Function& function, int header) {
  std::optional<double> yields;
  for (int pc = header, end = function.bytecode.endOfLoop(header); pc < end; ++pc) {
    if (function.bytecode[pc].opcode == YIELD_VALUE) {
      yields = yields.value_or(0) + function.profile(pc).count;
    }
  }
  return yields ? std::optional(*yields / std::max(function.profile(header).count, 1U)) : yields;
}

/// Whether native code would give the frame back too soon to be worth entering, or might.
bool isLeftToResumption(Function& function, int header) {
  constexpr double kMostYields = 0.25;
  if (!function.isGenerator) {
    return false;
  }
  const std::optional<double> share = yieldShareOf(function, header);
  return share && (!function.hasEntryCode() || *share > kMostYields);
}

PyObject* reachLoop(PyThreadState* thread, Function& function, Event event, int header) {
  tierup_site& site = function.handle->sites[header];
  if (site.countdown > 0) {
    return countDown(site, event, true);
  }
  if (site.code == nullptr && isLeftToResumption(function, header)) {
    return reachEntry(thread, function, event, false);
  }
  const tierup_action action = reachSite(function, header);
  if (action != TIERUP_RUN) {
    return action == TIERUP_RECORD ? Py_None : keepWaiting(function, header, event);
  }
  if (!mayRunNatively(thread)) {
    return wasteHit(function, event);
  }
  // Inside a callback, no events come from the code that this runs.
  --thread->tracing;
  const int reported = std::exchange(thread->what_event, -1);
  borrow(thread, thread->current_frame, site.code);
  thread->what_event = reported;
  ++thread->tracing;
  return Py_None;
}

void profileCallee(Function& callee) {
  constexpr int32_t kShortestWindow = 64;
  if (callee.bytecode.size() <= kLongestProfiledCallee && countAt(callee, 0) < kCalleeSamples) {
    callee.handle->window =
        std::max({callee.handle->window, kShortestWindow, 4 * callee.bytecode.size()});
    setStepping(callee, true);
  }
}

int64_t stopAtStart(void*, void*, void*) { return stoppedAt(Stage::Start); }

}  // namespace

PyObject* onStart(PyObject*, PyObject* const* arguments, size_t, PyObject*) {
  const Event event = eventOf(arguments);
  return countHit(event, false, [&](PyThreadState* thread, Function& function) {
    return function.isCallable ? reachEntry(thread, function, event, true) : silence();
  });
}

PyObject* onJump(PyObject*, PyObject* const* arguments, size_t, PyObject*) {
  const Event event = eventOf(arguments);
  const int target = unitOf(arguments[2]);
  if (target > event.unit) {
    return silence();
  }
  ++jumps;
  return countHit(event, true, [&](PyThreadState* thread, Function& function) {
    const int header = function.bytecode.pcAt(target);
    return function.bytecode[header].isLoopHeader ? reachLoop(thread, function, event, header)
                                                  : silence();
  });
}

PyObject* onInstruction(PyObject*, PyObject* const* arguments, size_t, PyObject*) {
  PyFrame* frame = PyThreadState_GetUnchecked()->current_frame;
  Function* function = Function::of(_PyFrame_GetCode(frame));
  if (function == nullptr) {
    return silence();
  }
  const int unit = unitOf(arguments[1]);
  const int pc = function->bytecode.pcAt(unit);
  if (function->bytecode[pc].unit != unit) {
    return Py_None;
  }
  if (isCountedWithNext(function->bytecode, pc)) {
    return silence();
  }
  noticeTools();
  tierup_profile* profile =
      state.isActive && Function::running(frame) != nullptr ? countRun(*function, pc) : nullptr;
  if (profile != nullptr) {
    record(frame, *function, pc, *profile, profileCallee);
  } else {
    setStepping(*function, false);
  }
  return Py_None;
}

tierup_code linkAt(PyThreadState* thread, int64_t offset) {
  PyFrame* frame = thread->current_frame;
  Function& function = *Function::of(_PyFrame_GetCode(frame));
  const Place place = function.placeAt(offset);
  moveTo(frame, place);
  // The first site starts with the prologue, and a loop could go through links for ever.
  if (place.pc == 0 || (thread->eval_breaker & _PY_EVAL_EVENTS_MASK) != 0) {
    return stopAtStart;
  }
  const tierup_site& site = function.handle->sites[place.pc];
  if (site.code == nullptr) {
    reachSite(function, place.pc, true);
  }
  return site.code != nullptr && epochOf(frame) == state.epoch ? site.code : stopAtStart;
}

int64_t resumeAfterExit(PyThreadState* thread, PyFrame* root, const tierup_exit& exit) {
  state.isOutOfMemory = state.isOutOfMemory || exit.out_of_memory;
  // The end of an epoch says nothing about the profile.
  if (exit.record && epochOf(root) == state.epoch) {
    recordExit(thread, exit);
    for (const tierup_frame& frame : std::span(exit.frames, exit.frame_count)) {
      setStepping(*static_cast<Function*>(frame.function), true);
    }
  }
  return completeFrames(thread, root, exit);
}

}  // namespace tierup::python

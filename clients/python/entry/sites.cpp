#include "clients/python/entry/sites.h"

#include <algorithm>
#include <ctime>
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
/// In frames, of a recursion that is noticed.
constexpr int kLongestCycle = 32;

/// By the code's serial number, so that cold code needs no memory of its own. Unlike its address,
/// that is the same in each run of a program, and so are the requests that the cache must match.
struct ColdCount {
  uint16_t hits;
  uint16_t calls;
  /// How often it has reached the usual threshold.
  uint16_t rounds;
};
std::array<ColdCount, 8192> coldCounts;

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

/// For code that has reached the usual threshold, and had done so this often before.
bool mustRunLonger(uint16_t rounds) {
  constexpr int kRoundsWhenFull = 64;
  constexpr int kMostDoublings = 9;
  if (state.functions != nullptr) {
    // In a server, every function would reach a fixed count in the end.
    const int excess = program().excess();
    return excess >= 0 && rounds < kRoundsWhenFull << std::min(excess, kMostDoublings) &&
           !tierup_is_eager();
  }
  // Starting takes milliseconds, which a script that only imports modules would never get back.
  constexpr int kRoundsToStart = 5;
  constexpr std::clock_t kShortScript = CLOCKS_PER_SEC / 5;
  static int roundsOfAll = 0;
  return ++roundsOfAll < kRoundsToStart && tierup_has_budget() && std::clock() < kShortScript;
}

/// Counts a hit, and calls `reach` if the code is warm. Gives what the callback gives.
template <typename Reach>
PyObject* countHit(Event event, const Reach& reach) {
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
    ColdCount& count = coldCounts[code->co_version % coldCounts.size()];
    if (++count.hits == kHitsBeforeVerdict && tierup_is_vain(likenessOf(code))) {
      count = {};
      return silence();
    }
    if (count.hits < warmup) {
      const Sample sampled = count.hits > kHitsBeforeVerdict ? sample(event) : Sample();
      count.hits += sampled.missed;
      count.calls += event.isJump() ? 0 : 1 + sampled.missed;
      return sampled.answer;
    }
    const auto [hits, calls, rounds] = std::exchange(count, {});
    if (mustRunLonger(rounds)) {
      count = {.hits = kHitsBeforeVerdict, .rounds = static_cast<uint16_t>(rounds + 1)};
      return Py_None;
    }
    if (Function* made = connect()
                             ? program().warm(_PyFrame_GetFunction(frame), code, frame->f_locals)
                             : nullptr) {
      made->calls = calls;
      made->turns = hits - calls;
      tierup_function_admitted(made->handle, likenessOf(code), warmup * (rounds + uint64_t{1}));
    }
  }
  Function* function = Function::running(frame);
  if (function == nullptr) {
    return silence();
  }
  ++(event.isJump() ? function->turns : function->calls);
  return reach(thread, *function);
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

PyObject* countDown(Function& function, tierup_site& site, Event event) {
  const Sample sampled = sample(event);
  (event.isJump() ? function.turns : function.calls) += sampled.missed;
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

/// The interpreter's own calls are cheaper than a way into native code, by more than a short
/// function could win. Its turn comes when a caller is compiled, or C calls it.
bool isBetterInterpreted(const PyFrame* frame, const Function& function) {
  constexpr int kLongest = 48;
  return isCalledByInterpreter(frame) && !function.isGenerator &&
         function.bytecode.size() <= kLongest && function.turns < function.calls &&
         !function.hasRecursed && !isRecursion(frame, kLongestCycle) && !tierup_is_eager();
}

/// The frame at hand stays interpreted. Later calls and resumptions go to native code themselves.
PyObject* reachEntry(PyThreadState* thread, Function& function, Event event) {
  tierup_site& site = function.handle->sites[0];
  if (site.countdown > 0) {
    return countDown(function, site, event);
  }
  if ((!function.isWanted || site.code != nullptr) &&
      isBetterInterpreted(thread->current_frame, function)) {
    site.countdown = site.code == nullptr ? kWarmup : 0;
    return wasteHit(function, event);
  }
  function.isWanted = true;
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
  function.hasRecursed = function.hasRecursed || isRecursion(thread->current_frame, kLongestCycle);
  if (!event.isJump() && !function.hasRecursed && tierup_may_rest(function.handle, 0)) {
    site.countdown = kHitsAfterRest;
    return rest(event);
  }
  return keepWaiting(function, 0, event);
}

/// How often a loop, or one around it, yields for each of its iterations.
double yieldShareOf(const Function& function, int header) {
  double yields = 0;
  for (auto [pc, end] = function.bytecode.loopsAround(header); pc < end; ++pc) {
    yields += function.bytecode[pc].opcode == YIELD_VALUE ? function.profile(pc).count : 0;
  }
  return yields / std::max(function.profile(header).count, 1U);
}

/// Whether native code would give the frame back too soon to be worth entering, or might. The
/// function's entry then gets the loop's hits, and its code covers the loop.
bool isLeftToEntry(Function& function, int header) {
  constexpr uint64_t kMostTurnsPerCall = 32;
  constexpr double kMostYields = 0.25;
  if (!function.isCallable) {
    return false;
  }
  if (function.hasEntryCode()) {
    return function.isGenerator && yieldShareOf(function, header) > kMostYields;
  }
  return function.isGenerator || function.turns < kMostTurnsPerCall * function.calls;
}

PyObject* reachLoop(PyThreadState* thread, Function& function, Event event, int header) {
  tierup_site& site = function.handle->sites[header];
  const bool countsForEntry = site.countdown <= 0 || !function.hasEntryCode();
  if (site.code == nullptr && countsForEntry && isLeftToEntry(function, header)) {
    return reachEntry(thread, function, event);
  }
  if (site.countdown > 0) {
    return countDown(function, site, event);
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
  const Event event{as<PyCodeObject>(arguments[0]), unitOf(arguments[1])};
  return countHit(event, [&](PyThreadState* thread, Function& function) {
    return function.isCallable ? reachEntry(thread, function, event) : silence();
  });
}

PyObject* onJump(PyObject*, PyObject* const* arguments, size_t, PyObject*) {
  const Event event{as<PyCodeObject>(arguments[0]), unitOf(arguments[1]), unitOf(arguments[2])};
  if (event.target > event.unit) {
    return silence();
  }
  ++jumps;
  return countHit(event, [&](PyThreadState* thread, Function& function) {
    const int header = function.bytecode.pcAt(event.target);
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

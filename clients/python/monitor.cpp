#include "clients/python/monitor.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include "clients/python/rest.h"
#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/drive.h"
#include "clients/python/runtime/publish.h"
#include "clients/python/runtime/spares.h"
#include "clients/sdk/tierup_journal.h"

namespace tierup::python {
namespace {

/// Profiling a function costs about as much as counting this many of its calls ten times over.
constexpr int32_t kWarmup = 4000;

PyObject* monitoring = nullptr;
/// sys.monitoring.DISABLE: the event is not to come again at this place.
PyObject* silence = nullptr;
/// Some sites were silenced while there was no daemon to wait for.
bool hasStalledSites = false;
int32_t warmup = 0;
/// By a hash of the code's address, so that cold code needs no memory of its own.
std::array<uint16_t, 8192> coldCounts;

template <typename... Arguments>
bool callMonitoring(const char* name, const char* format, Arguments... arguments) {
  PyObject* result = PyObject_CallMethod(monitoring, name, format, arguments...);
  Py_XDECREF(result);
  return result != nullptr;
}

/// Null while the code is cold, and for code that stays interpreted.
Function* countHit(PyFrame* frame, bool& isHopeless) {
  PyCodeObject* code = _PyFrame_GetCode(frame);
  Function* function = Function::of(code);
  if (function == nullptr) {
    uint16_t& count = coldCounts[(reinterpret_cast<uintptr_t>(code) >> 6U) % coldCounts.size()];
    if (++count < warmup) {
      return nullptr;
    }
    count = 0;
    function = Function::warm(_PyFrame_GetFunction(frame), code, frame->f_locals);
  }
  isHopeless = function == nullptr || !function->accepts(_PyFrame_GetFunction(frame)) ||
               function->namesAreGlobals != (frame->f_locals == frame->f_globals);
  return isHopeless ? nullptr : function;
}

/// Runs the interpreter's frame from an instruction, and leaves it where the interpreter goes on.
PyObject* takeOver(PyThreadState* thread, Function& function, int pc, tierup_action action) {
  Segment* segment = Segment::acquire();
  Status status = kHandedBack;
  if (segment != nullptr && hasRoom(thread, segment->first(), depthOf(thread))) {
    Frame* frame = segment->borrowed = segment->first();
    frame->open(nullptr, depthOf(thread) - 1, function, {pc});
    frame->shown = thread->current_frame;
    adopt(frame, function, frame->shown);
    // Inside a callback, no events come from the code that this runs.
    --thread->tracing;
    const int event = std::exchange(thread->what_event, -1);
    status = start(thread, frame, action);
    thread->what_event = event;
    ++thread->tracing;
  }
  if (segment != nullptr) {
    segment->release();
  }
  return status == kRaised ? nullptr : Py_None;
}

/// `resumption` is the instruction that the interpreter is about to run.
PyObject* reachSite(PyThreadState* thread, Function& function, Place place, int resumption) {
  tierup_site& site = function.handle->sites[place.pc];
  if (--site.countdown >= 0 || mustStandDown() || !hasNativeStack(tierup_stack_limit())) {
    site.countdown = std::max(site.countdown, 0);
    return Py_None;
  }
  const tierup_action action =
      tierup_site_reached(function.handle, place.pc, place.offset(), false);
  const bool isCall = place.stage == Place::kPrologue;
  if (action == TIERUP_RUN && !isWorthEntering(function, isCall ? Entry::Call : Entry::Loop)) {
    tierup_function_remark(function.handle,
                           "Its native code is not entered from the interpreter, since the profile "
                           "predicts no gain: it is short, or mostly calls into CPython.");
    return Py_NewRef(silence);
  }
  if (action == TIERUP_RUN && isCall) {
    routeCallsIfCompiled(as(_PyFrame_GetFunction(thread->current_frame)));
    return Py_None;
  }
  if (action != TIERUP_INTERPRET) {
    return takeOver(thread, function, resumption, action);
  }
  const bool isStalled = tierup_is_stalled(jit().vm());
  if (!isStalled && std::exchange(hasStalledSites, false) &&
      !callMonitoring("restart_events", "")) {
    PyErr_Clear();
  }
  hasStalledSites = hasStalledSites || isStalled;
  const bool isSilenced =
      isStalled || site.countdown == INT32_MAX || (isCall && rest(function, thread->current_frame));
  return isSilenced ? Py_NewRef(silence) : Py_None;
}

PyObject* onStart(PyObject*, PyObject* const*, size_t, PyObject*) {
  PyThreadState* thread = PyThreadState_GetUnchecked();
  bool isHopeless = false;
  Function* function = countHit(thread->current_frame, isHopeless);
  if (function == nullptr) {
    return isHopeless ? Py_NewRef(silence) : Py_None;
  }
  if (function->isGenerator || !function->isCallable) {
    return Py_NewRef(silence);
  }
  return reachSite(thread, *function, {0, Place::kPrologue}, function->bytecode.firstPc());
}

PyObject* onJump(PyObject*, PyObject* const* arguments, size_t, PyObject*) {
  wakeIfOverdue();
  const int64_t target = intOf(arguments[2]);
  PyThreadState* thread = PyThreadState_GetUnchecked();
  bool isHopeless = target > intOf(arguments[1]);
  Function* function = isHopeless ? nullptr : countHit(thread->current_frame, isHopeless);
  if (function == nullptr) {
    return isHopeless ? Py_NewRef(silence) : Py_None;
  }
  const int pc = function->bytecode.pcAt(static_cast<int>(target / sizeof(_Py_CODEUNIT)));
  return reachSite(thread, *function, {pc}, pc);
}

/// A callable with nothing between the event and the C function.
struct Callback {
  PyObject head;
  vectorcallfunc call;
};

bool listen(int event, vectorcallfunc call) {
  static PyTypeObject type{
      .ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "tierup.Callback",
      .tp_basicsize = sizeof(Callback),
      .tp_vectorcall_offset = offsetof(Callback, call),
      .tp_call = PyVectorcall_Call,
      .tp_flags = Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION};
  Callback* callback = PyType_Ready(&type) == 0 ? PyObject_New(Callback, &type) : nullptr;
  if (callback != nullptr) {
    callback->call = call;
  }
  return callback != nullptr &&
         callMonitoring("register_callback", "iiN", kToolId, 1 << event, callback);
}

/// Null on success.
const char* attach() {
  interpreter = PyInterpreterState_Get();
  if (interpreter != PyInterpreterState_Main() || !hasExpectedLayout()) {
    return "this build of Python is not supported";
  }
  if (interpreter->jit) {
    return "Python's own JIT is on";
  }
  PyObject* found = PySys_GetObject("monitoring");
  monitoring = Py_XNewRef(found);
  silence = found != nullptr ? PyObject_GetAttrString(found, "DISABLE") : nullptr;
  Function::extraIndex = PyUnstable_Eval_RequestCodeExtraIndex(
      [](void* function) { delete static_cast<Function*>(function); });
  getReferenceCount = Py_XNewRef(PySys_GetObject("getrefcount"));
  warmup = tierup_warmup(kWarmup);
  // The watchers go before the last finalizers run.
  const bool isReady =
      silence != nullptr && Function::extraIndex >= 0 && placeholderFunction() != nullptr &&
      PyUnstable_AtExit(
          interpreter, [](void*) { disable(); }, nullptr) == 0 &&
      callMonitoring("use_tool_id", "is", kToolId, "tierup") &&
      // For `restartEventsOf`. It costs nothing while no code is instrumented.
      callMonitoring("restart_events", "") && listen(PY_MONITORING_EVENT_PY_START, onStart) &&
      listen(PY_MONITORING_EVENT_JUMP, onJump);
  return isReady ? nullptr : "sys.monitoring's optimizer slot is taken";
}

}  // namespace

void enable() {
  if (isEnabled || !tierup_init()) {
    return;
  }
  static const char* const problem = attach();
  constexpr int kEvents = (1 << PY_MONITORING_EVENT_PY_START) | (1 << PY_MONITORING_EVENT_JUMP);
  isEnabled = problem == nullptr && callMonitoring("set_events", "ii", kToolId, kEvents);
  if (!isEnabled) {
    PyErr_Clear();
    std::fprintf(stderr, "tierup: %s; running without the JIT\n",
                 problem != nullptr ? problem : "sys.monitoring refused");
  }
}

void disable() {
  if (std::exchange(isEnabled, false) && !callMonitoring("set_events", "ii", kToolId, 0)) {
    PyErr_Clear();
  }
  std::ranges::for_each(spareInstances, &SpareInstances::clear);
  if (!Function::all.empty()) {
    jit().classes().clear();
  }
}

}  // namespace tierup::python

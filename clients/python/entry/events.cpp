#include "clients/python/entry/events.h"

#include <ctime>

namespace tierup::python {
namespace {

constexpr int64_t kOverdueMilliseconds = 100;

PyObject* monitoring = nullptr;
PyObject* disableMarker = nullptr;
PyObject* setLocalEvents = nullptr;
struct Sleeper {
  uint32_t function;
  bool isLoop;
};
std::vector<Sleeper> resting;
int64_t deadline = 0;

template <typename... Arguments>
bool callMonitoring(const char* name, const char* format, Arguments... arguments) {
  PyObject* result = withoutError(PyObject_CallMethod(monitoring, name, format, arguments...));
  Py_XDECREF(result);
  return result != nullptr;
}

int64_t coarseMilliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (now.tv_sec * 1000) + (now.tv_nsec / 1'000'000);
}

struct Callback {
  PyObject head;
  vectorcallfunc call;
};

}  // namespace

bool becomeTool() {
  monitoring = Py_XNewRef(PySys_GetObject("monitoring"));
  if (monitoring == nullptr) {
    return false;
  }
  disableMarker = withoutError(PyObject_GetAttrString(monitoring, "DISABLE"));
  setLocalEvents = withoutError(PyObject_GetAttrString(monitoring, "set_local_events"));
  // The restart is for `restartEventsOf`. It costs nothing while no code is instrumented.
  return disableMarker != nullptr && setLocalEvents != nullptr &&
         callMonitoring("use_tool_id", "is", kToolId, "tierup") &&
         callMonitoring("restart_events", "");
}

bool listen(int event, vectorcallfunc callback) {
  static PyTypeObject type{
      .ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "tierup.Callback",
      .tp_basicsize = sizeof(Callback),
      .tp_vectorcall_offset = offsetof(Callback, call),
      .tp_call = PyVectorcall_Call,
      .tp_flags = Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION};
  Callback* object =
      withoutError(PyType_Ready(&type) == 0 ? PyObject_New(Callback, &type) : nullptr);
  if (object != nullptr) {
    object->call = callback;
  }
  return object != nullptr &&
         callMonitoring("register_callback", "iiN", kToolId, 1 << event, object);
}

bool setCounting(bool isOn) {
  constexpr int kEvents = (1 << PY_MONITORING_EVENT_PY_START) | (1 << PY_MONITORING_EVENT_JUMP);
  // Beside another tool they would cost time, and change which events it gets.
  return callMonitoring("set_events", "ii", kToolId, isOn && !hasOtherTool() ? kEvents : 0);
}

void setStepping(Function& function, bool isOn) {
  if (std::exchange(function.isStepping, isOn) != isOn) {
    const ExceptionAside aside;
    Py_XDECREF(PyObject_CallFunction(setLocalEvents, "iOi", kToolId, function.code,
                                     isOn ? 1 << PY_MONITORING_EVENT_INSTRUCTION : 0));
  }
}

PyObject* silence() { return Py_NewRef(disableMarker); }

PyObject* rest(Function& function, bool isLoop) {
  if (resting.empty()) {
    deadline = coarseMilliseconds() + kOverdueMilliseconds;
  }
  try {
    resting.push_back({function.index, isLoop});
    // Waking takes longer the more there are.
    ++deadline;
  } catch (const std::bad_alloc&) {
    return Py_None;
  }
  return silence();
}

void wakeFunctions() {
  // A restart would also bring back the events that a tool has disabled.
  if (!state.isActive) {
    return;
  }
  for (const auto [index, isLoop] : std::exchange(resting, {})) {
    if (Function* function = Function::numbered(index)) {
      restartEventsOf(function->code);
      // Its frame may never be entered again. A change of events instruments it now.
      for (int change = 0; change < (isLoop ? 2 : 0); ++change) {
        setStepping(*function, !function->isStepping);
      }
    }
  }
}

void wakeIfOverdue() {
  if (!resting.empty() && coarseMilliseconds() > deadline) {
    wakeFunctions();
  }
}

void onToolsChanged() {
  // The call that is reported may have failed.
  const ExceptionAside aside;
  setCounting(state.isEnabled);
  reconsiderTools();
}

}  // namespace tierup::python

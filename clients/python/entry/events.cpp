#include "clients/python/entry/events.h"

#include <algorithm>

namespace tierup::python {
namespace {

PyObject* monitoring = nullptr;
PyObject* disableMarker = nullptr;
PyObject* setLocalEvents = nullptr;

template <typename... Arguments>
bool callMonitoring(const char* name, const char* format, Arguments... arguments) {
  PyObject* result = withoutError(PyObject_CallMethod(monitoring, name, format, arguments...));
  Py_XDECREF(result);
  return result != nullptr;
}

bool hasOther(uint8_t tools) { return (tools & ~(1U << kToolId)) != 0; }

/// `more` are besides the event of stepping.
void setEventsOf(const Function& function, int more) {
  const ExceptionAside aside;
  const int stepping = function.isStepping ? 1 << PY_MONITORING_EVENT_INSTRUCTION : 0;
  Py_XDECREF(PyObject_CallFunction(setLocalEvents, "iOi", kToolId, function.code, stepping | more));
}

/// CPython takes a tool that has left out of a code object at its next RESUME, which native code
/// does not run. The events that it disabled would stay so for the next tool with its id.
void forgetOtherTools(Function* function) {
  const _PyCoMonitoringData* data = function != nullptr ? function->code->_co_monitoring : nullptr;
  if (data != nullptr && std::ranges::any_of(data->active_monitors.tools, hasOther)) {
    // A change of its events brings it up to date. This one is on for all code anyway.
    setEventsOf(*function, 1 << PY_MONITORING_EVENT_PY_START);
    setEventsOf(*function, 0);
  }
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
  return disableMarker != nullptr && setLocalEvents != nullptr &&
         callMonitoring("use_tool_id", "is", kToolId, "tierup");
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
  // A tracer's `f_trace_opcodes` lasts until the code next runs, and CPython would lose it if the
  // event came to be shared.
  const _PyCoMonitoringData* data = function.code->_co_monitoring;
  if (isOn && data != nullptr &&
      hasOther(data->local_monitors.tools[PY_MONITORING_EVENT_INSTRUCTION])) {
    return;
  }
  if (std::exchange(function.isStepping, isOn) != isOn) {
    setEventsOf(function, 0);
  }
}

PyObject* silence() { return Py_NewRef(disableMarker); }

void exemptIfNeverEntered(PyCodeObject* code) {
  const auto loops = [](_Py_CODEUNIT unit) { return unit.op.code == JUMP_BACKWARD; };
  if ((code->co_flags & CO_OPTIMIZED) == 0 &&
      std::ranges::none_of(interpreter().monitors.tools, hasOther) &&
      std::none_of(_PyCode_CODE(code), _PyCode_CODE(code) + Py_SIZE(code), loops)) {
    // A tool that comes later changes the version.
    code->_co_instrumentation_version = interpreter().ceval.instrumentation_version;
  }
}

void onToolsChanged() {
  // The call that is reported may have failed.
  const ExceptionAside aside;
  setCounting(state.isEnabled);
  reconsiderTools();
  if (state.isActive && state.functions != nullptr) {
    std::ranges::for_each(*state.functions, forgetOtherTools);
  }
}

}  // namespace tierup::python

#include "clients/python/entry/events.h"

#include <algorithm>
#include <array>

#include "clients/python/runtime/methods.h"

namespace tierup::python {
namespace {

PyObject* disableMarker = nullptr;
PyObject* setGlobalEvents = nullptr;
PyObject* setLocalEvents = nullptr;
PyObject* restartEvents = nullptr;
std::array<PyObject*, _PY_MONITORING_EVENTS> callbacks{};

/// Calls a function of sys.monitoring, unless the program has the id. The id has a name only
/// meanwhile, so the program always finds it free.
template <typename... Arguments>
void callAsTool(PyObject* function, const char* format, Arguments... arguments) {
  if (state.hasToolId) {
    const ExceptionAside aside;
    PyObject*& name = interpreter(&Interpreter::monitoring_tool_names)[kToolId];
    name = Py_None;
    Py_XDECREF(PyObject_CallFunction(function, format, arguments...));
    name = nullptr;
  }
}

/// `more` are besides the event of stepping.
void setEventsOf(const Function& function, int more) {
  const int stepping = function.isStepping ? 1 << PY_MONITORING_EVENT_INSTRUCTION : 0;
  callAsTool(setLocalEvents, "iOi", kToolId, function.code, stepping | more);
}

void takeToolIdIfNoneIsUsed() {
  const auto isSet = [](const PyObject* object) { return object != nullptr; };
  if (!state.hasToolId &&
      std::ranges::none_of(interpreter(&Interpreter::monitoring_tool_names), isSet) &&
      std::ranges::none_of(interpreter(&Interpreter::monitoring_callables)[kToolId], isSet)) {
    std::ranges::copy(callbacks, interpreter(&Interpreter::monitoring_callables)[kToolId]);
    state.hasToolId = true;
  }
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

bool findMonitoring() {
  PyObject* monitoring = PySys_GetObject("monitoring");
  const auto find = [&](PyObject*& found, const char* name) {
    found = withoutError(PyObject_GetAttrString(monitoring, name));
    return found != nullptr;
  };
  return monitoring != nullptr && find(disableMarker, "DISABLE") &&
         find(setGlobalEvents, "set_events") && find(setLocalEvents, "set_local_events") &&
         find(restartEvents, "restart_events");
}

void giveUpToolId() {
  if (!state.hasToolId) {
    return;
  }
  setCounting(false);
  if (state.functions != nullptr) {
    for (Function* function : *state.functions) {
      if (function != nullptr) {
        setStepping(*function, false);
      }
    }
  }
  // The events that the client silenced would stay so for the next tool with this id.
  callAsTool(restartEvents, nullptr);
  std::ranges::fill(interpreter(&Interpreter::monitoring_callables)[kToolId], nullptr);
  state.hasToolId = false;
  reconsiderTools();
}

bool listen(int event, vectorcallfunc callback) {
  static PyTypeObject type{
      .ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "tierup.Callback",
      .tp_basicsize = sizeof(Callback),
      .tp_vectorcall_offset = offsetof(Callback, call),
      .tp_call = PyVectorcall_Call,
      .tp_flags = Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION};
  Callback* object =
      withoutError(prepareHiddenClass(type) ? PyObject_New(Callback, &type) : nullptr);
  if (object != nullptr) {
    object->call = callback;
    // The interpreter drops its callbacks as it ends, and is only lent these.
    as(object)->ob_refcnt = _Py_IMMORTAL_INITIAL_REFCNT;
  }
  callbacks[event] = as(object);
  return object != nullptr;
}

void setCounting(bool isOn) {
  constexpr int kEvents = (1 << PY_MONITORING_EVENT_PY_START) | (1 << PY_MONITORING_EVENT_JUMP);
  // Beside another tool they would cost time, and change which events it gets.
  callAsTool(setGlobalEvents, "ii", kToolId, isOn && !hasOtherTool() ? kEvents : 0);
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
  if ((code->co_flags & CO_OPTIMIZED) == 0 && !hasOtherTool() &&
      std::none_of(_PyCode_CODE(code), _PyCode_CODE(code) + Py_SIZE(code), loops)) {
    // A tool that comes later changes the version.
    code->_co_instrumentation_version = interpreter(&Interpreter::ceval).instrumentation_version;
  }
}

void onToolsChanged() {
  takeToolIdIfNoneIsUsed();
  setCounting(state.isEnabled);
  reconsiderTools();
  if (state.isActive && state.functions != nullptr) {
    std::ranges::for_each(*state.functions, forgetOtherTools);
  }
}

}  // namespace tierup::python

#include "clients/python/entry/monitor.h"

#include <cstdio>

#include "clients/python/entry/events.h"
#include "clients/python/entry/intercepts.h"
#include "clients/python/entry/sites.h"
#include "clients/python/entry/sleepers.h"
#include "clients/python/launch/versions.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/arenas.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/numbers.h"
#include "clients/python/runtime/routed_builtins.h"
#include "clients/python/runtime/spares.h"

namespace tierup::python {
namespace {

bool findStockVectorcall() {
  PyObject* code = as(PyCode_NewEmpty("", "", 0));
  PyObject* globals = PyDict_New();
  PyObject* function =
      withoutError(code != nullptr && globals != nullptr ? PyFunction_New(code, globals) : nullptr);
  state.stockVectorcall =
      function != nullptr ? as<PyFunctionObject>(function)->vectorcall : nullptr;
  Py_XDECREF(function);
  Py_XDECREF(globals);
  Py_XDECREF(code);
  return state.stockVectorcall != nullptr;
}

int onCodeEvent(PyCodeEvent event, PyCodeObject* code) {
  event == PY_CODE_EVENT_CREATE ? exemptIfNeverEntered(code) : forgetSleepersOf(code);
  return 0;
}

/// Null on success.
const char* attach() {
  if (!hasExpectedLayout() || PyInterpreterState_Get() != mainInterpreter()) {
    return TIERUP_UNSUPPORTED_PYTHON;
  }
  if (interpreter(&Interpreter::jit)) {
    return "Python's own JIT is on";
  }
  if (PyCode_AddWatcher(onCodeEvent) < 0) {
    return "no code watcher is free";
  }
  // The watchers go before the last finalizers run.
  const auto atExit = [](void*) { disable(); };
  if (!findStockVectorcall() || PyUnstable_AtExit(mainInterpreter(), atExit, nullptr) != 0 ||
      !findMonitoring() || !listen(PY_MONITORING_EVENT_PY_START, onStart) ||
      !listen(PY_MONITORING_EVENT_JUMP, onJump) ||
      !listen(PY_MONITORING_EVENT_INSTRUCTION, onInstruction)) {
    return "sys.monitoring cannot be set up";
  }
  interceptUnannounced();
  routeBuiltins();
  routeGenerators();
  useHugeArenas();
  return nullptr;
}

}  // namespace

void enable() {
  if (state.isEnabled || !tierup_init()) {
    return;
  }
  static const char* const problem = attach();
  if (problem != nullptr) {
    PyErr_Clear();
    std::fprintf(stderr, "tierup: %s; running without the JIT\n", problem);
    return;
  }
  state.isEnabled = true;
  onToolsChanged();
}

void disable() {
  if (!std::exchange(state.isEnabled, false)) {
    return;
  }
  setCounting(false);
  reconsiderTools();
  freeHeldNumbers();
  freeSpares();
  if (state.functions != nullptr) {
    program().classes().clear();
  }
}

}  // namespace tierup::python

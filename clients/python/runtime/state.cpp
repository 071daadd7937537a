#include "clients/python/runtime/state.h"

#include <algorithm>
#include <span>

namespace tierup::python {

bool hasOtherTool() {
  return std::ranges::any_of(std::span(interpreter().monitoring_tool_names).first(kToolId),
                             [](const PyObject* name) { return name != nullptr; });
}

void reconsiderTools() {
  const PyInterpreterState& main = interpreter();
  const bool isWatched = main.sys_tracing_threads != 0 || main.sys_profiling_threads != 0 ||
                         main.eval_frame != nullptr ||
                         _PyRuntime.ref_tracer.tracer_func != nullptr || hasOtherTool();
  state.isActive = state.isEnabled && !isWatched;
  state.knownTools = toolSignature();
  ++state.epoch;
}

}  // namespace tierup::python

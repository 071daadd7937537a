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
  // sys.settrace and sys.setprofile are tools with no name.
  const bool hasOtherEvents = std::ranges::any_of(
      main.monitors.tools, [](uint8_t tools) { return (tools & ~(1U << kToolId)) != 0; });
  const bool isWatched = hasOtherEvents || hasOtherTool() || main.eval_frame != nullptr ||
                         _PyRuntime.ref_tracer.tracer_func != nullptr;
  state.isActive = state.isEnabled && !isWatched;
  state.knownTools = toolSignature();
  ++state.epoch;
}

}  // namespace tierup::python

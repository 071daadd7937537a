#include "clients/python/runtime/state.h"

#include <algorithm>
#include <span>

namespace tierup::python {

bool hasOtherTool() {
  const PyInterpreterState& main = interpreter();
  // sys.settrace and sys.setprofile are tools with no name.
  return std::ranges::any_of(std::span(main.monitoring_tool_names).first(kToolId),
                             [](const PyObject* name) { return name != nullptr; }) ||
         std::ranges::any_of(main.monitors.tools,
                             [](uint8_t tools) { return (tools & ~(1U << kToolId)) != 0; });
}

void reconsiderTools() {
  const bool isWatched = hasOtherTool() || interpreter().eval_frame != nullptr ||
                         _PyRuntime.ref_tracer.tracer_func != nullptr;
  state.isActive = state.isEnabled && !isWatched;
  state.knownTools = toolSignature();
  ++state.epoch;
}

}  // namespace tierup::python

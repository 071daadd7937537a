#include "clients/python/runtime/state.h"

#include <algorithm>

namespace tierup::python {

bool hasOtherTool() {
  // sys.settrace and sys.setprofile are tools that take no id.
  return !state.hasToolId ||
         std::ranges::any_of(interpreter(&Interpreter::monitors).tools, hasOther);
}

void reconsiderTools() {
  const bool isWatched = hasOtherTool() || interpreter(&Interpreter::eval_frame) != nullptr ||
                         runtime(&Runtime::ref_tracer).tracer_func != nullptr;
  state.isActive = state.isEnabled && !isWatched;
  state.knownTools = toolSignature();
  ++state.epoch;
}

}  // namespace tierup::python

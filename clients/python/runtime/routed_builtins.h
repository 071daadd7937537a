#pragma once

namespace tierup::python {

/// From now on, the builtins that consume a generator or call a key go by way of consumers.h and
/// callbacks.h, whoever calls them. One long call gains too, since its generator gets hot within
/// it.
void routeBuiltins();

}  // namespace tierup::python

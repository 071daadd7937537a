// Turns micro-ops into SSA. docs/compiler.md describes what is built for each construct.
#pragma once

#include <cstdint>

#include "hir/graph.h"
#include "regions/region.h"
#include "regions/vm.h"

namespace tierup::hir {

/// The region must be well formed. Throws std::runtime_error if a body needs a state at a place
/// that paths from different `at`s reach. The graph refers to `vm`.
Graph buildRegion(const Vm& vm, const Region& region);

/// The body of a helper that is a routine.
Graph buildRoutine(const Vm& vm, uint32_t helper);

}  // namespace tierup::hir

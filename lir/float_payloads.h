// Decides which VM values keep their payload in a floating-point register.
//
// Either choice is right, since the bits are the same. But no backend moves a load or a phi to
// the other register file, so a wrong one costs a transfer on every use.
#pragma once

#include <vector>

#include "hir/graph.h"

namespace tierup::lir {

/// By ValueId. True if the value's type allows no integer payload, or if it is unboxed as a float
/// and never as an integer, directly or through copies, selects and phis.
std::vector<bool> findFloatPayloads(const hir::Graph& graph);

}  // namespace tierup::lir

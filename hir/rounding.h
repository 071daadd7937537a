// The program may set the rounding mode and the handling of denormals, and read the exception
// flags: before a region runs, or in any call into the VM.
#pragma once

#include <cstdint>
#include <vector>

#include "hir/graph.h"

namespace tierup::hir {

/// Whether the result may depend on that state.
bool rounds(const Graph& graph, const Instr& instr);

/// Whether a scalar op on these operands has one result in every such state, and raises no flag.
bool isExact(Opcode opcode, int64_t left, int64_t right);

/// Names a part of the graph within which that state stays the same: by the call into the VM that
/// starts it, or by the block at which several meet.
using Stretch = int64_t;

inline Stretch stretchAfter(ValueId call) { return index(call); }
/// By block: the stretch that it starts in.
std::vector<Stretch> findStretches(const Graph& graph);

}  // namespace tierup::hir

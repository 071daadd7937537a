// The folding that the builder does as it goes, so that it never builds a path that cannot run.
#pragma once

#include "hir/graph.h"

namespace tierup::hir {

/// The op for a constant of any Rep but Value.
Opcode constantOpcode(Rep rep);

/// Appends an instruction or a constant that stands for it, or gives an equal earlier value.
ValueId appendFolded(Graph& graph, BlockId block, Instr instr);

}  // namespace tierup::hir

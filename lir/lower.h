// HIR, with its frames lowered, to LIR.
#pragma once

#include "hir/graph.h"
#include "lir/blob_writer.h"
#include "lir/function.h"
#include "lir/routines.h"

namespace tierup::lir {

/// Whether code counts down at its entry and at each `poll`.
enum class Counting : bool { Off, On };

/// Expands the routines, and adds the exits to the blob. Throws std::runtime_error.
Function lowerRegion(const hir::Graph& graph, Routines& routines, BlobWriter& blob,
                     Counting counting);

}  // namespace tierup::lir

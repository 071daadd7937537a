// Lowered HIR to LLVM IR.
#pragma once

#include <llvm/IR/Module.h>

#include "hir/graph.h"
#include "llvm_backend/blob_writer.h"
#include "llvm_backend/routines.h"

namespace tierup::backend {

/// Adds the region's function to the module, with its routines expanded, and its exits to the blob.
void lowerRegion(const hir::Graph& graph, Routines& routines, llvm::Module& module,
                 BlobWriter& blob);

}  // namespace tierup::backend

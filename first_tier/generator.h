// LIR to the code of the blob's processor: the blocks, the edges between them, and the exits.
#pragma once

#include "lir/blob_writer.h"
#include "lir/function.h"
#include "regions/vm.h"

namespace tierup::first_tier {

/// Adds the imports to the blob, and places its exits.
lir::Image generate(const lir::Function& function, const Vm& vm, lir::BlobWriter& blob);

}  // namespace tierup::first_tier

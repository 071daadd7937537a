// LIR to x86-64: the blocks, the edges between them, and the exits.
#pragma once

#include "lir/blob_writer.h"
#include "lir/function.h"
#include "regions/vm.h"

namespace tierup::first_tier::x86 {

/// Adds the imports to the blob, and places its exits.
lir::Image generate(const lir::Function& function, const Vm& vm, lir::BlobWriter& blob);

}  // namespace tierup::first_tier::x86

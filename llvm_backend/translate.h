// LIR to LLVM IR.
#pragma once

#include <llvm/IR/Module.h>

#include "lir/function.h"
#include "regions/vm.h"

namespace tierup::backend {

/// Adds the region's function to the module. An exit becomes a statepoint, with the exit's number
/// as its id, so that LLVM's stack map says where the values are.
void translate(const lir::Function& function, const Vm& vm, llvm::Module& module);

}  // namespace tierup::backend

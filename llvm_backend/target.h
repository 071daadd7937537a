// The machine that a VM's code is compiled for.
#pragma once

#include <llvm/Target/TargetMachine.h>

#include <memory>

#include "regions/vm.h"

namespace tierup::backend {

/// Throws std::runtime_error for an unsupported target, or an unknown CPU feature.
std::unique_ptr<llvm::TargetMachine> createTargetMachine(const Vm& vm);

}  // namespace tierup::backend

// The checks on a VM's value layout.
#pragma once

#include "regions/vm.h"

namespace tierup {

/// Checks the layout against the types and the memory policy, and copies into it the tags that it
/// needs. Throws InvalidInput.
void validateLayout(Vm& vm);

}  // namespace tierup

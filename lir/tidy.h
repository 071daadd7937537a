// The last step of lowering.
#pragma once

#include "lir/function.h"

namespace tierup::lir {

/// Removes what nothing uses or reaches, and takes edges past the blocks that they decide. Fills in
/// the order of the blocks, their predecessors and coldness, and the counts of uses.
void tidy(Function& function);

}  // namespace tierup::lir

// The well-formedness check of a region.
#pragma once

#include "regions/region.h"

namespace tierup {

/// Throws InvalidInput unless the region is as region.h describes it: indices are in range, bodies
/// are valid, successors match the `goto`s, chains end, every block can be reached from its
/// instance's entry, and the instances form a tree.
void checkRegion(const Vm& vm, const Region& region);

}  // namespace tierup

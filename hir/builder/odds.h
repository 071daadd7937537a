// How often the builder's branches are taken, in parts of kBranchScale.
#pragma once

#include <cstdint>
#include <vector>

#include "regions/region.h"

namespace tierup::hir {

/// The odds of each `jump_if` of the body, by op. A side that can only exit is cold. If no `goto`
/// can be reached from both sides, the successors' weights decide; otherwise the hint does.
std::vector<int64_t> jumpOdds(const RegionBlock& block, bool isInlined);

/// The runs of a block and of those after it in its chain.
double chainWeight(const Instance& instance, uint32_t block);

/// The odds of one of two sides with these weights: never quite 0 or certain.
int64_t oddsOf(double taken, double notTaken);

/// How often the region is entered.
double entryWeight(const Region& region);

}  // namespace tierup::hir

// Runs a region's micro-ops as the VM's own interpreter would: with every local in its slot, and
// without the builder. That makes it the builder's oracle, and a way to go on after an exit.
#pragma once

#include "hir/reference.h"
#include "regions/region.h"

namespace tierup::test {

/// It never polls. Given the frames of an exit, it resumes there; that needs a region like those of
/// random_region.h.
hir::Outcome interpretRegion(const Vm& vm, const Region& region, const hir::Machine& machine,
                             const hir::Outcome* exit = nullptr);

}  // namespace tierup::test

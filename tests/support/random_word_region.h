// Seeded random regions for the VMs of word_vm.h.
#pragma once

#include <cstdint>

#include "regions/region.h"
#include "regions/vm.h"

namespace tierup::test {

/// A region that always ends, and keeps every count right. It has loops, branches, calls into the
/// VM, and inlined calls that return, are finished by the VM, or exit.
Region randomWordRegion(const Vm& vm, uint32_t seed);

}  // namespace tierup::test

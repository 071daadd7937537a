// Puts arguments where a C function or a region takes them, on any machine.
#pragma once

#include <cstdint>

#include "first_tier/allocator.h"
#include "lir/function.h"

namespace tierup::first_tier {

/// The most that any of the function's calls passes on the stack.
uint32_t argumentBytesOf(const lir::Function& function, const Machine& machine);

void passToHelper(const lir::Function& function, const lir::Instr& call, Allocator& registers);
/// The region's code goes to the machine's `callTarget`.
void passToRegion(const lir::Function& function, const lir::Instr& call, Allocator& registers);

}  // namespace tierup::first_tier

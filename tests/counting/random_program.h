// Random programs for the counting VM, written as a stack machine's translator would write them.
//
// Slot 0 is a clock that ticks with each instruction, so it names the moment of an exit. A state's
// offset is the number of slots in use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "hir/graph.h"
#include "tests/support/counting_vm.h"

namespace tierup::test::counting {

/// Positions in Context::settings, of moments at which to exit. Only some instructions test the
/// first. All do the second, in a program that `stopsAnywhere`.
inline constexpr size_t kFailAt = 0;
inline constexpr size_t kStopAt = 1;

/// A pointer slot's payload has no room for a smaller step.
inline constexpr int64_t kTick = 4;

hir::Graph randomProgram(const Vm& vm, uint32_t seed, bool stopsAnywhere);

/// Fills the slots and the globals. Gives the program's symbols.
std::vector<int64_t> prepare(Heap& heap, uint32_t seed);

}  // namespace tierup::test::counting

// Seeded random regions for the test VM. tests/support/trial.h runs them.
#pragma once

#include <cstdint>

#include "regions/region.h"

namespace tierup::test {

/// A region that always ends. It may have nested and irreducible loops, chains, locals that change
/// type, operand stacks, inlined calls and tail calls, aliasing loads and stores, allocations,
/// calls that look at the frames, and exits of every kind.
///
/// Instance N has function N. No op result or variable is used past an `at`, and no two `at`s of a
/// function have the same offset, so a run can be resumed at any of them.
Region randomRegion(uint32_t seed);

/// The locals of each function. Most usually hold the type that they are named for.
namespace local {
/// An integer that each backward `goto` counts down.
inline constexpr uint32_t kFuel = 0;
/// Never live: reached through `slot_address` and Context::cell.
inline constexpr uint32_t kCaptured = 1;
/// Two of each, but for the float. These and the fuel are always live.
inline constexpr uint32_t kInts = 2;
inline constexpr uint32_t kFloat = 4;
inline constexpr uint32_t kObjects = 5;
inline constexpr uint32_t kMixed = 7;
/// Two that are live at some points.
inline constexpr uint32_t kScoped = 9;
/// A callee's local 0.
inline constexpr uint32_t kCallee = 11;
inline constexpr uint32_t kCount = kCallee + kScoped;
}  // namespace local

/// Symbols 0 and 1 are objects. Function N's position is symbol kFirstPosition + N.
inline constexpr uint32_t kWordSymbol = 2;
inline constexpr uint32_t kFirstPosition = 3;

/// `observe` is given the locals that it overwrites: first * kRangeScale + end.
inline constexpr int64_t kRangeScale = 256;

}  // namespace tierup::test

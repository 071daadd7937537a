// The largest input that the daemon accepts. docs/regions.md lists the same numbers.
#pragma once

#include <cstddef>

namespace tierup::limits {

inline constexpr size_t kNameBytes = 4096;
inline constexpr size_t kCpuFeatures = 512;
/// Leaf types, and also memory classes: a set of either is one word.
inline constexpr size_t kSetMembers = 64;
inline constexpr size_t kSlotBytes = 256;
inline constexpr size_t kHelpers = 4096;
inline constexpr size_t kBoxKinds = 16;
inline constexpr size_t kParameters = 32;
/// The ops of a routine, with those of the routines that it calls in their place.
inline constexpr size_t kRoutineOps = 16384;
inline constexpr size_t kRoutineDepth = 16;

inline constexpr size_t kBodyOps = 65536;
/// The straight-line pieces that labels and jumps cut a body into.
inline constexpr size_t kBodyBlocks = 4096;
inline constexpr size_t kBodyVariables = 1024;
/// Passes over a routine until it is known what is defined where: about one for each nested loop.
inline constexpr size_t kFlowRounds = 32;

inline constexpr size_t kLocals = 65535;
inline constexpr size_t kStackDepth = 4096;
inline constexpr size_t kPoints = size_t{1} << 20U;
inline constexpr size_t kTranslations = size_t{1} << 18U;
/// Translations of one offset: a set of them is one word.
inline constexpr size_t kChainLength = 64;
/// Preconditions, and also postconditions, of one translation.
inline constexpr size_t kConditions = 1024;
inline constexpr size_t kProfileBytes = size_t{512} << 20U;

}  // namespace tierup::limits

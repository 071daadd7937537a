// Checking a body against the op table, the VM description and its place.
#pragma once

#include <cstdint>

#include "regions/packed_body.h"
#include "regions/profile.h"
#include "regions/vm.h"

namespace tierup {

/// Where a body belongs.
struct BodyScope {
  /// A translation's function and offset, which must be a point. Null for a routine.
  const Function* function = nullptr;
  uint32_t offset = 0;
  /// A routine's position in Vm::helpers.
  uint32_t helper = 0;
};

/// Throws InvalidInput. Numbers the labels, and the variables, from 0 in order of first appearance.
void validateBody(const Vm& vm, const BodyScope& scope, PackedBody& body);

/// The part of validateBody that follows jumps. Each op is right by itself, and renumbered.
void validateFlow(const BodyScope& scope, const PackedBody& body, size_t labels, size_t variables);

}  // namespace tierup

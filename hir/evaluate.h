// The meaning of the scalar ops, for constant folding and the reference interpreter.
#pragma once

#include <cstdint>
#include <optional>

#include "proto/ops.h"

namespace tierup::hir {

/// Whether `evaluate` knows the op: one that takes one or two integers, doubles or booleans, and
/// computes another from them alone. The checked ops are among them.
constexpr bool isScalarOp(Opcode opcode) {
  return opcode >= Opcode::Add && opcode <= Opcode::Either;
}

/// Applies a scalar op. A double is its bits, and a boolean is 0 or 1. There is no result if a
/// checked op overflows, a divisor is 0, or the op is not scalar.
std::optional<int64_t> evaluate(Opcode opcode, int64_t left, int64_t right = 0);

}  // namespace tierup::hir

// The meaning of the scalar ops, for constant folding and the reference interpreter.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "proto/ops.h"

namespace tierup::hir {

inline constexpr auto kIsScalar = [] {
  constexpr std::string_view kScalars = "ifb";
  std::array<bool, kOpTable.size()> table{};
  std::ranges::transform(kOpTable, table.begin(), [&](const OpInfo& row) {
    return row.has(op_flags::PURE | op_flags::EXITS) && row.immediates.empty() &&
           !row.operands.empty() &&
           row.operands.find_first_not_of(kScalars) == std::string_view::npos;
  });
  return table;
}();

/// Whether `evaluate` knows the op: one that takes one or two integers, doubles or booleans, and
/// computes another from them alone. The checked ops are among them.
constexpr bool isScalarOp(Opcode opcode) { return kIsScalar[static_cast<size_t>(opcode)]; }

/// Applies a scalar op. A double is its bits, and a boolean is 0 or 1. There is no result if a
/// checked op overflows, a divisor is 0, or the op is not scalar.
std::optional<int64_t> evaluate(Opcode opcode, int64_t left, int64_t right = 0);

}  // namespace tierup::hir

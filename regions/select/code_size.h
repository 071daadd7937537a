// The unit of the size budgets: micro-ops that make machine code, which is what LLVM's time
// follows.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "regions/vm.h"

namespace tierup::selecting {

class CodeSize {
 public:
  explicit CodeSize(const Vm& vm);

  /// 0 for what SSA construction or unboxing removes, 2 for an op with an exit, and otherwise 1. A
  /// call of a routine adds the routine's size.
  /// `way` is the op's last operand, if that is a literal: a projecting routine may choose by it
  /// among several ways to find its part, and only that way makes code.
  [[nodiscard]] uint32_t of(Opcode opcode, std::span<const int64_t> immediates,
                            std::optional<int64_t> way = std::nullopt) const;

 private:
  static constexpr int64_t kWays = 8;

  [[nodiscard]] uint32_t ofRoutine(const Helper& helper, std::optional<int64_t> way) const;

  /// For each way, and then for an unknown one.
  std::vector<std::array<uint32_t, kWays + 1>> routines_;
};

}  // namespace tierup::selecting

// The unit of the size budgets: micro-ops that make machine code, which is what LLVM's time
// follows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "regions/vm.h"

namespace tierup::selecting {

class CodeSize {
 public:
  explicit CodeSize(const Vm& vm);

  /// 0 for what SSA construction or unboxing removes, 2 for an op with an exit, and otherwise 1. A
  /// call of a routine adds the routine's size.
  [[nodiscard]] uint32_t of(Opcode opcode, std::span<const int64_t> immediates) const;

 private:
  std::vector<uint32_t> routines_;
};

}  // namespace tierup::selecting

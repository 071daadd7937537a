// An accessor for each immediate of ops.def: `imm::width(load)` is a Width.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "proto/ops.h"

namespace tierup {

/// An op without its operands, for code that holds the two parts separately.
struct OpHead {
  Opcode opcode{};
  std::span<const int64_t> immediates;
};

namespace imm {

/// It serves any form of op that has an `opcode` and `immediates`.
template <ImmediateName name, typename Type>
struct Accessor {
  [[nodiscard]] static constexpr bool isIn(const auto& op) {
    return immediatesOf(op.opcode).positionOf(name) != ImmediateList::kAbsent;
  }
  /// The word as it is stored: to assign it, or to check the range of one that came from outside.
  /// Throws std::logic_error if the op has no such immediate.
  [[nodiscard]] static constexpr auto& raw(auto&& op) {
    if (!isIn(op)) {
      throwAbsent(op.opcode);
    }
    return op.immediates[immediatesOf(op.opcode).positionOf(name)];
  }
  [[nodiscard]] constexpr Type operator()(const auto& op) const {
    return static_cast<Type>(raw(op));
  }

 private:
  [[noreturn, gnu::noinline]] static void throwAbsent(Opcode opcode) {
    throw std::logic_error('`' + std::string(info(opcode).text) + "` has no immediate named " +
                           std::string(kImmediateTable[static_cast<size_t>(name)].name));
  }
};

// NOLINTBEGIN(readability-identifier-naming): they are called like functions.
#define TIERUP_IMMEDIATE(name, kind, Type, documentation) \
  inline constexpr Accessor<ImmediateName::name, Type> name;
#define TIERUP_OP(...)
#include "proto/ops.def"
#undef TIERUP_OP
#undef TIERUP_IMMEDIATE
// NOLINTEND(readability-identifier-naming)

/// The most immediates that an op of HIR has.
inline constexpr size_t kMostInHir = [] {
  size_t most = 0;
  for (size_t code = 0; code < kOpTable.size(); ++code) {
    most = std::max(most, kOpTable[code].has(op_flags::BODY) ? 0 : kImmediateLists[code].size());
  }
  return most;
}();

}  // namespace imm
}  // namespace tierup

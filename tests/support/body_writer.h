// Writes micro-ops from C++.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include "regions/vm.h"

namespace tierup::test {

class BodyWriter {
 public:
  /// Any integer or enumerator.
  struct Immediate {
    template <typename Number>
      requires std::is_integral_v<Number> || std::is_enum_v<Number>
    Immediate(Number number) : value(static_cast<int64_t>(number)) {}
    int64_t value;
  };

  /// Gives the op's index, for use as an operand.
  uint32_t op(Opcode opcode, std::initializer_list<Immediate> immediates = {},
              std::vector<uint32_t> operands = {}) {
    Op& added = body_.emplace_back(Op{.opcode = opcode, .operands = std::move(operands)});
    for (const Immediate immediate : immediates) {
      added.immediates.push_back(immediate.value);
    }
    return size() - 1;
  }
  uint32_t integer(int64_t value) { return op(Opcode::Int, {value}); }
  uint32_t binary(Opcode opcode, uint32_t left, uint32_t right) {
    return op(opcode, {}, {left, right});
  }

  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(body_.size()); }
  Body finish() { return std::exchange(body_, {}); }

 private:
  Body body_;
};

}  // namespace tierup::test

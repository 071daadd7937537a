// The lattice of abstract interpretation, and what each op does to it.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "hir/graph.h"

namespace tierup::hir {

inline constexpr int64_t kMinInt = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kMaxInt = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kNoSymbol = -1;

/// What is known of a value. The default knows nothing, which is all that is kept of a double.
struct Fact {
  /// An integer's bounds, inclusive. A boolean's are within 0 and 1.
  int64_t low = kMinInt;
  int64_t high = kMaxInt;
  /// A VM value's leaf types.
  TypeSet type = ~TypeSet{0};
  /// The `address` that an integer equals.
  int64_t symbol = kNoSymbol;

  static constexpr Fact exactly(int64_t value) { return {.low = value, .high = value}; }
  static constexpr Fact ofTruth(std::optional<bool> truth) {
    return truth ? exactly(*truth ? 1 : 0) : Fact{.low = 0, .high = 1};
  }
  /// No value has it.
  static constexpr Fact impossible() { return {.low = 1, .high = 0, .type = 0}; }

  [[nodiscard]] bool isImpossible() const { return low > high || type == 0; }
  [[nodiscard]] std::optional<int64_t> constant() const {
    return low == high ? std::optional(low) : std::nullopt;
  }
  [[nodiscard]] bool isWithin(int64_t least, int64_t most) const {
    return low >= least && high <= most;
  }
  bool operator==(const Fact&) const = default;
};

/// What holds if one of the two does.
Fact join(const Fact& left, const Fact& right);
/// What holds if both do.
Fact meet(const Fact& left, const Fact& right);
/// The fact of a wrapping sum with a constant.
Fact shifted(const Fact& fact, int64_t offset);

/// What an instruction's Rep and type, or its being a constant, say of it.
Fact staticFact(const Instr& instr);
/// The fact of an instruction's result, from those of its first three operands. Not for phis.
Fact transfer(const Instr& instr, std::span<const Fact> operands);
/// Whether a checked op can exit.
bool mayOverflow(Opcode opcode, const Fact& left, const Fact& right);

/// `transfer`, with the operands' facts from a function.
template <typename FactOf>
Fact transferWith(const Instr& instr, const FactOf& factOf) {
  std::array<Fact, 3> operands;
  for (size_t i = 0; i < operands.size() && i < instr.operands.size(); ++i) {
    operands[i] = factOf(instr.operands[i]);
  }
  return transfer(instr, operands);
}

}  // namespace tierup::hir

// Division by a number that the program computed: as quick as by a literal, but the daemon sees
// only symbols.
#pragma once

#include <bit>
#include <map>
#include <utility>

#include "clients/sdk/emitter.h"

namespace tierup::sdk {

/// The symbols for the numbers that follow from one function's divisors.
class Divisors {
 public:
  explicit Divisors(tierup_vm* vm) : vm_(vm) {}

  /// As `floor_div` or `floor_mod`, whichever `opcode` is. `value` is the divisor's, and above 1.
  Val divide(Opcode opcode, Val x, Val divisor, uint64_t value) {
    Emitter& e = *x.emitter;
    const bool isModulo = opcode == Opcode::FloorMod;
    const int bits = std::bit_width(value - 1);
    const auto word = [&](Part part, uint64_t number) {
      uint32_t& symbol = symbols_[{value, part}];
      if (symbol == 0) {
        symbol = tierup_symbol_new(vm_, number);
      }
      return e.word(symbol);
    };
    if (std::has_single_bit(value)) {
      return isModulo ? x & (divisor - 1) : e.op(Opcode::Sar, x, word(Part::Shift, bits));
    }
    // Rounded up, the reciprocal is exact below 2^63. For a negative x, x // d is ~(~x // d).
    const auto reciprocal = static_cast<uint64_t>((__uint128_t{1} << (63 + bits)) / value) + 1;
    const Val sign = e.op(Opcode::Sar, x, e.integer(63));
    const Val magnitude = e.op(Opcode::Xor, x, sign);
    const Val product = e.op(Opcode::MulHigh, magnitude, word(Part::Reciprocal, reciprocal));
    const Val quotient = e.op(Opcode::Xor, product >> word(Part::Shift, bits - 1), sign);
    return isModulo ? x - (quotient * divisor) : quotient;
  }

  /// For a function that is being freed while its VM lives on.
  void release() {
    for (const auto& [key, symbol] : std::exchange(symbols_, {})) {
      tierup_symbol_kill(vm_, symbol);
    }
  }

 private:
  enum class Part : uint8_t { Reciprocal, Shift };

  tierup_vm* vm_;
  std::map<std::pair<uint64_t, Part>, uint32_t> symbols_;
};

}  // namespace tierup::sdk

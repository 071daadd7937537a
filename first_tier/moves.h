// Where a value is, and how values change places all at once.
#pragma once

#include <cstdint>
#include <vector>

namespace tierup::first_tier {

/// The machine's own number, below 64.
using Register = uint8_t;

struct Location {
  enum class Kind : uint8_t {
    Register,
    Stack,     ///< `number` bytes above the stack pointer.
    Constant,  ///< `number` is the bits.
    Import,    ///< `number` is a blob::Place.
  };

  Kind kind{};
  int64_t number = 0;

  static Location of(Register name) { return {Kind::Register, name}; }
  [[nodiscard]] bool isRegister() const { return kind == Kind::Register; }
  [[nodiscard]] Register name() const { return static_cast<Register>(number); }
  bool operator==(const Location&) const = default;
};

struct Move {
  Location to;
  Location from;
};
using Moves = std::vector<Move>;

/// Turns moves that happen at once, to different places, into ones that happen in turn. A cycle
/// goes through `spare`.
void sequence(Moves& moves, Register spare);

}  // namespace tierup::first_tier

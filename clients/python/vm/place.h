// The points of the wire contract, and the numbering of a frame's slots.
#pragma once

#include "clients/python/vm/bytecode.h"

namespace tierup::python {

// A slot is a word of CPython's frame, header included.
inline constexpr int kFunctionSlot = offsetof(PyFrame, f_funcobj) / sizeof(Ref);
inline constexpr int kFirstLocalSlot = offsetof(PyFrame, localsplus) / sizeof(Ref);

/// How far into an instruction control has got.
enum class Stage : uint8_t {
  /// Only the function and the parameters are in the frame; or a generator is about to go on.
  Entry,
  Start,
  /// A Python function is to run for it. Its function and parameters are in the next frame.
  Calling,
  /// That function is over. State::result is what it gave, or it raised.
  Called,
  /// The same, with the result on the stack, above the operands that the instruction kept.
  Returned,
  /// Its generic translation has run, and the frame's own stack pointer says what that left.
  Ran,
  /// Its results are on the stack, and control goes on to the next instruction, or to its jump.
  Done,
  Jumped,
  /// Only the result is left of a frame that returns.
  Leaving,
};

/// An offset holds all that a frame's header needs, so that saving a position reads no table.
struct Place {
  static constexpr int kHeightBits = 12;
  static constexpr int kStageBits = 4;
  static constexpr int kUnitShift = kHeightBits + kStageBits;
  static constexpr int kMostHeight = (1 << kHeightBits) - 1;
  static constexpr int kMostUnits = (1 << (32 - kUnitShift)) - 1;

  /// The instruction. An offset has only its unit, so Function::placeAt fills this in.
  int pc = 0;
  Stage stage = Stage::Start;
  /// How many locals and stack values the frame has.
  int height = 0;
  /// The code unit of the instruction's opcode.
  int unit = 0;

  static Place fromOffset(uint32_t offset) {
    return {.stage = static_cast<Stage>((offset >> kHeightBits) % (1 << kStageBits)),
            .height = static_cast<int>(offset & kMostHeight),
            .unit = static_cast<int>(offset >> kUnitShift)};
  }
  [[nodiscard]] uint32_t offset() const {
    return (static_cast<uint32_t>(unit) << kUnitShift) +
           (static_cast<uint32_t>(stage) << kHeightBits) + height;
  }
};

}  // namespace tierup::python

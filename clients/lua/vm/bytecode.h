// Control flow and register use of Lua's instructions, and how places in them are numbered.
#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// Registers past a function's own that translations may use, for the arguments and open results
/// that Lua keeps above a frame. Lua's stack always has this much to spare.
inline constexpr int kSpareRegisters = EXTRA_STACK - 1;
using Registers = std::bitset<256 + kSpareRegisters>;

/// Local 0 is the frame's function.
constexpr int localOf(int reg) { return reg + 1; }

/// A point of the wire contract: an instruction, and how far into it control has got.
struct Place {
  /// Before the parameters that closures capture are in their slots.
  static constexpr int kPrologue = 0;
  /// The instruction's start. If it takes open results, L->top says how many there are.
  static constexpr int kStart = 1;
  /// After a loop header's guards.
  static constexpr int kGuarded = 2;
  /// Its metamethod has returned, and the result is on top of the stack.
  static constexpr int kHandled = 3;
  /// From here on: the instruction takes `stage - kCounted` open results, and L->top is stale.
  static constexpr int kCounted = 4;
  static constexpr int kStageBits = 4;
  static constexpr int kPcShift = kStageBits + 1;
  static constexpr int kMaxCount = (1 << kStageBits) - 1 - kCounted;

  int pc = 0;
  int stage = kStart;
  /// The count of a hook has the instruction already.
  bool isCharged = false;

  static Place fromOffset(uint32_t offset) {
    return {static_cast<int>(offset >> kPcShift), static_cast<int>(offset % (1 << kStageBits)),
            (offset >> kStageBits) % 2 != 0};
  }
  static Place counted(int pc, int count) { return {pc, kCounted + count}; }
  [[nodiscard]] uint32_t offset() const {
    return (pc << kPcShift) + (isCharged ? 1 << kStageBits : 0) + stage;
  }
  [[nodiscard]] bool isCounted() const { return stage >= kCounted; }
  [[nodiscard]] int count() const { return stage - kCounted; }
};

/// The first instruction that native code runs: a vararg function moves its frame before that.
inline int entryPc(const Proto* proto) { return proto->is_vararg != 0 ? 1 : 0; }
/// Where a region that is entered at this instruction of a warm prototype starts.
inline Place regionStart(const Proto* proto, int pc) {
  return {pc, pc == entryPc(proto) && proto->has_prologue != 0 ? Place::kPrologue : Place::kStart};
}

/// Whether the instruction takes the open results of the one before it.
inline bool takesOpenResults(Instruction i) { return isIT(i) && GET_OPCODE(i) != OP_VARARGPREP; }
/// The register of the first of those.
inline int firstOpenResult(const Instruction* consumer) { return GETARG_A(consumer[-1]); }

/// An arithmetic or bitwise instruction with two operands, which an OP_MMBIN* follows.
inline bool isBinaryArithmetic(OpCode op) { return op >= OP_ADDI && op <= OP_SHR; }

/// Where control goes from an instruction; -1 for nowhere. A test's jump counts as part of it.
struct Successors {
  int next = -1;
  int jump = -1;
};
Successors successorsOf(const Proto* proto, int pc);

struct RegisterUse {
  Registers reads;
  /// Always overwritten or made dead.
  Registers kills;
  /// Perhaps assigned.
  Registers writes;
};
RegisterUse registerUseOf(const Proto* proto, int pc);

/// Registers from `first` up to, not including, `end`.
Registers registerRange(int first, int end = Registers().size());

}  // namespace tierup::lua

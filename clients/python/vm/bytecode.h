// A code object's instructions, decoded, and what they alone say about its control flow and stack.
#pragma once

#include <cstdint>
#include <vector>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// Opcodes that differ in nothing that matters here are one: POP_TOP, NOP and JUMP_FORWARD stand
/// for their kin.
struct Instruction {
  int opcode = NOP;
  int arg = 0;
  /// The code unit of its opcode, and of its first prefix.
  int unit = 0;
  int start = 0;
  /// The height of the stack before it; -1 if it is unreachable.
  int depth = -1;
  /// How many values it takes off the stack, and how many it leaves in their place.
  int consumed = 0;
  int produced = 0;
  /// -1 for none.
  int jump = -1;
  int depthAfterJump = 0;
  int handler = -1;
  bool fallsThrough = true;
  bool isLeader = false;
  bool isLoopHeader = false;
  bool isHandler = false;
  /// A generator goes on here.
  bool isResumption = false;

  /// The stack position of its first operand, and of its first result.
  [[nodiscard]] int base() const { return depth - consumed; }
  /// The position of the operand that CPython drops in this turn.
  [[nodiscard]] int droppedIn(int turn) const {
    return opcode == BINARY_OP && arg != NB_SUBSCR ? turn : consumed - 1 - turn;
  }
};

struct Handler {
  int pc;
  int depth;
  bool pushesPosition;
};

inline constexpr int kGeneratorFlags = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR;

class Bytecode {
 public:
  /// Throws std::bad_alloc.
  explicit Bytecode(PyCodeObject* code);

  const Instruction& operator[](int pc) const { return instructions_[pc]; }
  [[nodiscard]] int size() const { return static_cast<int>(instructions_.size()); }
  [[nodiscard]] const Handler& handler(int index) const { return handlers_[index]; }
  /// The first instruction at or after a code unit.
  [[nodiscard]] int pcAt(int unit) const { return pcs_[unit]; }
  /// The first RESUME: what comes before it only sets the frame up.
  [[nodiscard]] int firstPc() const { return firstPc_; }
  /// Whether the instruction after `pc` has this opcode, and is reached in no other way.
  [[nodiscard]] bool isFollowedBy(int pc, int opcode) const {
    return pc + 1 < size() && instructions_[pc + 1].opcode == opcode &&
           !instructions_[pc + 1].isLeader;
  }
  /// The local that the next instruction assigns first, or -1.
  [[nodiscard]] int localAssignedAfter(int pc) const;
  /// Whether a path from after `pc` reads the local, calls or yields before it assigns it.
  [[nodiscard]] bool mayBeSeenAfter(int pc, int local) const;
  /// Whether the stack may hold a borrowed reference to the local, before `pc`.
  [[nodiscard]] bool isBorrowedAt(int pc, int local) const;
  /// Whether any instruction assigns or deletes the local, or its cell.
  [[nodiscard]] bool assigns(int local) const;
  /// The last jump back to a loop's header.
  [[nodiscard]] int endOfLoop(int header) const;

 private:
  void decode(PyCodeObject* code);
  void readHandlers(PyCodeObject* code);
  void findDepths();

  std::vector<Instruction> instructions_;
  std::vector<int> pcs_;
  std::vector<Handler> handlers_;
  int firstPc_ = 0;
};

}  // namespace tierup::python

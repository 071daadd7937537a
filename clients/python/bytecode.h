// A code object's instructions, decoded, and what they alone say about its control flow and stack.
#pragma once

#include <cstdint>
#include <vector>

#include "clients/python/cpython.h"

namespace tierup::python {

/// One that CPython fuses from two is split again, and opcodes that differ in nothing that matters
/// here are one: LOAD_FAST, POP_TOP, NOP and JUMP_FORWARD stand for their kin. A CALL_KW and the
/// LOAD_CONST of its names are one CALL.
struct Instruction {
  int opcode = NOP;
  int arg = 0;
  /// The code unit of its opcode, and of its first prefix. The second half of a fused instruction
  /// has no start.
  int unit = 0;
  int start = -1;
  /// The height of the stack before it; -1 if it is unreachable.
  int depth = -1;
  /// How many values it takes off the stack, and how many it leaves in their place.
  int consumed = 0;
  int produced = 0;
  /// -1 for none.
  int jump = -1;
  int depthAfterJump = 0;
  int handler = -1;
  /// For a call, the constant that names its keyword arguments, or -1.
  int keywords = -1;
  /// For a call, a bit for each operand, from the top, that CPython would borrow from a local.
  uint32_t borrowed = 0;
  bool fallsThrough = true;
  /// The generic executor has no code for it, so CPython takes the frame over.
  bool isForeign = false;
  /// A STORE_FAST that may take what a LOAD_FAST_AND_CLEAR saved.
  bool mayRestore = false;
  bool isLeader = false;
  bool isLoopHeader = false;
  /// A generator goes on here.
  bool isResumption = false;

  /// The stack position of its first operand, and of its first result.
  [[nodiscard]] int base() const { return depth - consumed; }
  /// Whether the frame above this many of its operands is a generator that it resumed. Only `next`
  /// and `send` keep more than a construction's two.
  [[nodiscard]] bool resumesAbove(int kept) const {
    return opcode == FOR_ITER || opcode == SEND || kept > 2;
  }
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

/// A point of the wire contract: an instruction, and how far into it control has got.
struct Place {
  /// Only the function and the parameters are in the frame; or the generator and what it is sent.
  static constexpr int kPrologue = 0;
  static constexpr int kStart = 1;
  /// Plus how many of its operands it keeps, up to 4: a Python function is running for it, whose
  /// frame starts just above those.
  static constexpr int kCalling = 2;
  /// Likewise: that function has returned, and its result is where its frame was.
  static constexpr int kReturned = 7;
  /// CPython has made its call, and the result is above all of its operands.
  static constexpr int kAnswered = 12;
  /// Its results are on the stack, and control goes on to the next instruction, or to its jump.
  static constexpr int kDone = 13;
  static constexpr int kJumped = 14;
  /// Only the instruction's operands are left of the frame. They are its result, or the items of
  /// the tuple that is.
  static constexpr int kLeaving = 15;
  static constexpr int kStageBits = 4;

  int pc = 0;
  int stage = kStart;

  static Place fromOffset(uint32_t offset) {
    return {static_cast<int>(offset >> kStageBits), static_cast<int>(offset % (1 << kStageBits))};
  }
  [[nodiscard]] uint32_t offset() const { return (pc << kStageBits) + stage; }
  [[nodiscard]] bool isInCall() const { return stage >= kCalling && stage < kAnswered; }
  [[nodiscard]] int kept() const {
    return isInCall() ? stage - (stage < kReturned ? kCalling : kReturned) : 0;
  }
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
  /// The height of the stack.
  [[nodiscard]] int depthAt(Place place) const;
  /// Whether the instruction after `pc` has this opcode, and is reached in no other way.
  [[nodiscard]] bool isFollowedBy(int pc, int opcode) const {
    return pc + 1 < size() && instructions_[pc + 1].opcode == opcode &&
           !instructions_[pc + 1].isLeader;
  }
  /// A local that arithmetic assigns, or that is only ever computed with. Unboxing what it is given
  /// costs no identity that matters.
  [[nodiscard]] bool isNumeric(int local) const { return isNumeric_[local]; }
  /// A local that nothing assigns once the frame is set up.
  [[nodiscard]] bool isFixed(int local) const { return isFixed_[local]; }
  /// The size of the tuple that every return builds; 0 if there is none.
  [[nodiscard]] int returnedItems() const { return returnedItems_; }
  /// For code like `lambda cls, a, b: name(cls, (a, b))`, the size of that tuple; else -1.
  [[nodiscard]] int packedItems() const { return packedItems_; }

 private:
  void decode(PyCodeObject* code);
  void readHandlers(PyCodeObject* code);
  void findDepths();
  void followValues(PyCodeObject* code);
  void findPacking(const PyCodeObject* code);
  void findFixedLocals(const PyCodeObject* code);

  std::vector<Instruction> instructions_;
  std::vector<int> pcs_;
  std::vector<Handler> handlers_;
  std::vector<bool> isNumeric_;
  std::vector<bool> isFixed_;
  int returnedItems_ = 0;
  int packedItems_ = -1;
  int firstPc_ = 0;
};

}  // namespace tierup::python

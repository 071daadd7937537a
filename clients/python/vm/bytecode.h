// A code object's instructions, decoded, and what they alone say about its control flow and stack.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "clients/python/vm/version.h"

namespace tierup::python {

/// Opcodes that differ in nothing that matters here are one: POP_TOP, NOP and JUMP_FORWARD stand
/// for their kin.
struct Instruction {
  // A large program has tens of thousands. The widths follow from the limits of place.h.
  static constexpr int kPositionBits = 18;
  static constexpr int kHeightBits = 14;

  int arg = 0;
  /// The code unit of its opcode.
  int unit : kPositionBits = 0;
  /// The height of the stack before it; -1 if it is unreachable.
  int depth : kHeightBits = -1;
  /// The code unit of its first prefix.
  int start : kPositionBits = 0;
  /// How many values it takes off the stack, and how many it leaves in their place.
  int consumed : kHeightBits = 0;
  int produced : kHeightBits = 0;
  /// -1 for none.
  int jump : kPositionBits = -1;
  int handler : kPositionBits = -1;
  int depthAfterJump : kHeightBits = 0;
  int opcode : 16 = NOP;
  bool fallsThrough : 1 = true;
  bool isLeader : 1 = false;
  bool isLoopHeader : 1 = false;
  bool isHandler : 1 = false;
  /// A generator goes on here.
  bool isResumption : 1 = false;
  /// From the start of a BlindHandler's body to its POP_EXCEPT.
  bool isInBlindHandler : 1 = false;

  /// The stack position of its first operand, and of its first result.
  [[nodiscard]] int base() const { return depth - consumed; }
  /// The position of the operand that CPython drops in this turn.
  [[nodiscard]] int droppedIn(int turn) const {
    return kDropsLeftOperandFirst && opcode == BINARY_OP && arg != NB_SUBSCR ? turn
                                                                             : consumed - 1 - turn;
  }
};

struct Handler {
  int pc;
  int depth;
  bool pushesPosition;
};

/// A first `except` clause that does not name its exception, and whose body is straight and has no
/// call or `try`. Nothing looks at that exception, unless an instruction runs outside code.
struct BlindHandler {
  static constexpr int kMostClasses = 4;
  /// So many LOAD_GLOBALs follow the handler's first instruction. 0 for a bare `except`.
  int classes;
  int body;
  /// Its POP_EXCEPT.
  int last;
};

inline constexpr int kGeneratorFlags = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR;

/// The code as the compiler wrote it, which the code object keeps. Empty if there is no memory.
std::span<const _Py_CODEUNIT> originalUnitsOf(PyCodeObject* code);

/// What a generator's code does between making its cells and making the generator.
enum class Preamble : uint8_t {
  None,
  /// A generator expression may get the iterator of its only parameter, and leave it on the stack.
  Iterates,
  /// The same for `async for`.
  IteratesAsynchronously,
  /// No compiler emits it.
  Unknown,
};

struct GeneratorStart {
  Preamble preamble;
  /// The end of the instructions that make the cells.
  _Py_CODEUNIT* afterCells;
  /// Where a new generator waits, unless the preamble is unknown.
  _Py_CODEUNIT* afterMaking;
};

/// It takes no memory, and the code need not be warm.
GeneratorStart startOfGenerator(PyCodeObject* code);

/// An instrumented one stays as it is.
int unspecialised(_Py_CODEUNIT unit);
/// That of the instruction in progress, as the compiler wrote it.
int opcodeOf(PyFrame* frame);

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
  /// Whether this makes a slice with a step, which the next instruction subscripts with.
  [[nodiscard]] bool slicesAfter(int pc) const {
    return instructions_[pc].arg == 3 && isFollowedBy(pc, BINARY_OP) &&
           instructions_[pc + 1].arg == NB_SUBSCR;
  }
  /// Whether this makes a list, only to add a local's items and turn it into a tuple.
  [[nodiscard]] bool spreadsAfter(int pc) const {
    return (isFollowedBy(pc, LOAD_FAST_BORROW) || isFollowedBy(pc, LOAD_FAST)) &&
           isFollowedBy(pc + 1, LIST_EXTEND) && instructions_[pc + 2].arg == 1 &&
           isFollowedBy(pc + 2, CALL_INTRINSIC_1) &&
           instructions_[pc + 3].arg == INTRINSIC_LIST_TO_TUPLE;
  }
  /// Whether the instruction's result goes to a BUILD_STRING.
  [[nodiscard]] bool isJoinedAfter(int pc) const;
  [[nodiscard]] std::optional<BlindHandler> asBlind(const Handler& handler) const;
  [[nodiscard]] bool hasBlindHandler() const { return hasBlindHandler_; }
  /// In a blind handler, the stack position of what PUSH_EXC_INFO has saved.
  [[nodiscard]] int previousExceptionAt(int pc) const;
  /// The local that the next instruction assigns first, or -1.
  [[nodiscard]] int localAssignedAfter(int pc) const;
  /// Whether any instruction assigns or deletes the local, or its cell.
  [[nodiscard]] bool assigns(int local) const;
  /// The first header and the last jump back, of all the loops that an instruction is in.
  [[nodiscard]] std::pair<int, int> loopsAround(int pc) const;

 private:
  void decode(PyCodeObject* code);
  void readHandlers(PyCodeObject* code);
  void findDepths();
  void markBlindHandlers();

  std::vector<Instruction> instructions_;
  std::vector<uint16_t> pcs_;
  std::vector<Handler> handlers_;
  int firstPc_ = 0;
  bool hasBlindHandler_ = false;
};

}  // namespace tierup::python

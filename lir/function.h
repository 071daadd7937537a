// LIR: what both backends compile. It is SSA over machine words, with the routines expanded and
// each VM value split into the words that the VM's layout needs.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "proto/ops.h"

namespace tierup::lir {

enum class Value : uint32_t {};
inline constexpr Value kNone{UINT32_MAX};
constexpr uint32_t index(Value value) { return static_cast<uint32_t>(value); }

/// Every value is 64 bits. Its type says where they are best held, and which of them are 0.
enum class Type : uint8_t { None, Int, Float, Bool, Byte };

/// Each is beside its inverse.
enum class Condition : uint8_t {
  Equal,
  NotEqual,
  Less,
  NotLess,
  LessOrEqual,
  Greater,
  Below,
  NotBelow,
  BelowOrEqual,
  Above,
  NoBits,  ///< (left & right) == 0
  SomeBits,
  FloatEqual,
  NotFloatEqual,
  FloatLess,
  NotFloatLess,
  FloatLessOrEqual,
  NotFloatLessOrEqual,
};

constexpr Condition inverse(Condition condition) {
  return static_cast<Condition>(static_cast<unsigned>(condition) ^ 1U);
}
constexpr bool isOnFloats(Condition condition) { return condition >= Condition::FloatEqual; }
constexpr bool isSigned(Condition condition) {
  return condition >= Condition::Less && condition <= Condition::Greater;
}

/// For a condition on integers.
constexpr bool holds(Condition condition, int64_t left, int64_t right) {
  switch (condition) {
    case Condition::Equal:
      return left == right;
    case Condition::Less:
      return left < right;
    case Condition::LessOrEqual:
      return left <= right;
    case Condition::Below:
      return static_cast<uint64_t>(left) < static_cast<uint64_t>(right);
    case Condition::BelowOrEqual:
      return static_cast<uint64_t>(left) <= static_cast<uint64_t>(right);
    case Condition::NoBits:
      return (left & right) == 0;
    default:
      return !holds(inverse(condition), left, right);
  }
}

/// A "test" is the instruction's `condition` on its first two operands.
enum class Op : uint8_t {
  // In no block, and of any type that a use needs
  Constant,  ///< The bits are `number`.
  Import,    ///< A word that the client fills in: `number` is its blob::Place.

  Phi,   ///< `number` is its position among its block's phis. The entry's are the arguments.
  Copy,  ///< The same bits, between Float and another type.
  StackPointer,  ///< An address in the native frame.
  ZeroByte,      ///< The address of a byte that is 0.
  Compute,       ///< The scalar op `opcode`, but for comparisons and signed division. For
                 ///< booleans, `number` counts the ops of the whole expression.
  Quotient,      ///< Signed, and rounded towards 0. The divisor is neither 0 nor -1.
  Remainder,     ///< What that leaves.
  Compare,       ///< The test, as a Bool.
  Select,        ///< The third operand if the test holds, else the fourth.
  Load,          ///< At the operand plus `number`, which fits in 32 bits.
  Store,         ///< The second operand, at the first plus `number`.
  Call,          ///< Helper `number`. A Float argument goes where C expects a double.
  CallRegion,    ///< The code in the first operand, with the other three.

  // With an `exit`
  Checked,    ///< The checked op `opcode`; exits on overflow.
  Guard,      ///< Exits unless the test holds.
  CountDown,  ///< Takes 1 from the code's counter, and exits if that leaves it negative.

  // A block's last
  Exit,
  Jump,
  Branch,  ///< Takes the first edge if the test holds, which it does `number` times in 65536.
  Return,
  TailCall,  ///< As CallRegion.
  Unreachable,
};

inline constexpr uint32_t kNoExit = UINT32_MAX;
/// The class of the VM's stack, which any other may overlap.
inline constexpr uint8_t kAnyClass = UINT8_MAX;

struct Instr {
  Op op{};
  Type type = Type::None;
  Opcode opcode{};
  Condition condition{};
  /// For a load or a store; never Width::Value.
  Width width{};
  uint8_t memoryClass = kAnyClass;
  /// A load that must be performed, or a call that does more than give a result.
  bool hasEffect = false;
  uint32_t block = 0;
  /// An index into Function::exits.
  uint32_t exit = kNoExit;
  uint32_t firstOperand = 0;
  uint32_t operandCount = 0;
  /// By operands, edges and exits.
  uint32_t uses = 0;
  int64_t number = 0;

  [[nodiscard]] bool isInNoBlock() const { return op <= Op::Import; }
  [[nodiscard]] bool isCall() const { return op == Op::Call || op == Op::CallRegion; }
  [[nodiscard]] bool mayWrite() const {
    return op == Op::Store || op == Op::CallRegion || hasEffect;
  }
};

/// The bytes that a width other than Value moves.
constexpr uint32_t sizeOf(Width width) {
  return width >= Width::I64 ? 8 : 1U << (static_cast<unsigned>(width) / 2);
}
constexpr bool isSigned(Width width) {
  return width == Width::I8 || width == Width::I16 || width == Width::I32;
}

struct Edge {
  uint32_t to = 0;
  /// Seldom taken, and not because it leaves a loop.
  bool isRare = false;
  /// One for each phi of the target.
  std::vector<Value> arguments;
};

struct Block {
  std::vector<Value> phis;
  std::vector<Value> instrs;
  /// They lead to different blocks.
  std::array<Edge, 2> edgeRoom;
  uint8_t edgeCount = 0;
  /// Only a rare edge leads here, directly or not.
  bool isCold = false;
  std::vector<uint32_t> predecessors;

  [[nodiscard]] std::span<Edge> edges() { return std::span(edgeRoom).first(edgeCount); }
  [[nodiscard]] std::span<const Edge> edges() const { return std::span(edgeRoom).first(edgeCount); }
  [[nodiscard]] const Edge& edgeTo(uint32_t block) const {
    return edgeRoom[edgeRoom[0].to == block ? 0 : 1];
  }
};

struct Function {
  std::vector<Instr> instrs;
  std::vector<Value> operandPool;
  /// The first is the entry.
  std::vector<Block> blocks;
  /// The blocks that are reached, in a reverse postorder that follows the likelier edges.
  std::vector<uint32_t> order;
  /// For each exit of the BlobWriter, the values whose places its record needs.
  std::vector<std::vector<Value>> exits;

  Instr& operator[](Value value) { return instrs[index(value)]; }
  const Instr& operator[](Value value) const { return instrs[index(value)]; }
  [[nodiscard]] std::span<const Value> operandsOf(const Instr& instr) const {
    return std::span(operandPool).subspan(instr.firstOperand, instr.operandCount);
  }
  [[nodiscard]] std::span<const Value> exitValuesOf(const Instr& instr) const {
    return instr.exit == kNoExit ? std::span<const Value>() : exits[instr.exit];
  }
};

}  // namespace tierup::lir

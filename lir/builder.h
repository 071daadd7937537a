// Appends instructions to a function, and folds those that constants decide.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

#include "lir/function.h"
#include "proto/blob_place.h"

namespace tierup::lir {

/// What a load or store touches.
struct Access {
  Value base = kNone;
  int64_t offset = 0;
  uint8_t memoryClass = kAnyClass;
  bool isVolatile = false;

  [[nodiscard]] Access plus(uint32_t bytes) const {
    return {base, static_cast<int64_t>(static_cast<uint64_t>(offset) + bytes), memoryClass,
            isVolatile};
  }
};

class Builder {
 public:
  /// Starts the entry block, with the region's arguments.
  explicit Builder(Function& function);

  [[nodiscard]] const Instr& operator[](Value value) const { return function_[value]; }
  [[nodiscard]] Value context() const { return function_.blocks[0].phis[0]; }
  [[nodiscard]] Value frame() const { return function_.blocks[0].phis[1]; }
  [[nodiscard]] Value slots() const { return function_.blocks[0].phis[2]; }

  // Blocks

  uint32_t addBlock();
  [[nodiscard]] uint32_t block() const { return block_; }
  void enter(uint32_t block) { block_ = block; }
  Value addPhi(uint32_t block, Type type);
  void jump(Edge edge);
  void branch(Value condition, int64_t odds, Edge ifTrue, Edge ifFalse);

  // Values

  Value constant(uint64_t bits);
  [[nodiscard]] std::optional<int64_t> literal(Value value) const;
  Value import(blob::Source source, uint32_t number);
  /// The same bits, held as a Float or not. A constant or an import stays as it is.
  Value as(Type type, Value value);

  /// An op of integers or booleans.
  Value compute(Opcode opcode, Value left, Value right);
  Value compute(Opcode opcode, Value left, uint64_t right) {
    return compute(opcode, left, constant(right));
  }
  Value compare(Condition condition, Value left, Value right);
  Value compare(Condition condition, Value left, uint64_t right) {
    return compare(condition, left, constant(right));
  }
  Value negate(Value condition);
  Value select(Type type, Value condition, Value yes, Value no);

  // Effects

  Value load(Type type, Width width, const Access& access);
  void store(Width width, const Access& access, Value value);
  /// Moves a load that nothing has used yet to the end of its block, where it can become an operand
  /// of its first user, unless that would pass a write.
  void delay(Value load);
  uint32_t addExit(std::vector<Value> values);
  /// It may go on in a new block.
  void guard(Value condition, uint32_t exit);

  /// Any instruction, as it is.
  Value add(Instr instr, std::span<const Value> operands);
  Value add(Instr instr, std::initializer_list<Value> operands = {}) {
    return add(instr, std::span(operands));
  }

 private:
  struct Test {
    Condition condition;
    Value left;
    Value right;
  };

  /// Two conditions, of which both must hold, or either.
  struct Pair {
    Value first;
    Value second;
    bool needsBoth;
  };

  Value create(const Instr& instr);
  [[nodiscard]] Value operand(Value value, size_t position) const {
    return function_.operandsOf(function_[value])[position];
  }
  [[nodiscard]] bool computes(Value value, Opcode opcode) const;
  /// The result of `left opcode right`, if it needs no instruction or a cheaper one.
  Value simplify(Opcode opcode, Value left, int64_t right);
  std::optional<Pair> pairOf(Value condition);
  Test testOf(Value condition);
  /// With a constant part of the base moved into the offset, and that within 32 bits.
  Access folded(Access access);

  Function& function_;
  uint32_t block_ = 0;
};

}  // namespace tierup::lir

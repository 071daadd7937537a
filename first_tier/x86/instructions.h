// Chooses the x86-64 instructions for what happens within a block.
#pragma once

#include <optional>
#include <vector>

#include "first_tier/allocator.h"
#include "first_tier/data.h"
#include "first_tier/x86/assembler.h"
#include "first_tier/x86/frame.h"
#include "lir/function.h"

namespace tierup::first_tier::x86 {

/// rax and xmm15 are not allocated: any instruction may use them for a moment.
/// generator.cpp says what the public members are for.
class Instructions {
 public:
  using Assembler = x86::Assembler;
  using Flag = x86::Flag;
  using Frame = x86::Frame;
  static constexpr Register kResult = rax;

  static uint32_t dwarfNumberOf(Register name) { return x86::dwarfNumberOf(name); }
  static std::vector<bool> findFoldedLoads(const lir::Function& function);

  Instructions(const lir::Function& function, const Vm& vm, const Lifetimes& lifetimes,
               Assembler& code, Data& data);

  Allocator& registers() { return registers_; }
  void emit(Value id);
  Flag emitChecked(Value id);
  Flag test(const lir::Instr& instr);
  void move(const Move& move);

 private:
  [[nodiscard]] Value operandOf(const lir::Instr& instr, size_t position) const {
    return function_.operandsOf(instr)[position];
  }
  [[nodiscard]] std::optional<int32_t> immediateOf(Value value) const;
  Operand operandAt(Location place);
  /// The value as an operand that may be memory.
  Operand anywhere(Value value);
  Operand addressOf(const lir::Instr& access);

  void computeInteger(Value id, Opcode opcode);
  void add(Value id, Value left, Value right, Alu kind);
  void multiply(Value id, Value left, Value right);
  void shift(Value id, Value left, Value right, Shift kind);
  void wide(Value id, Wide kind, Register result);
  void computeFloat(Value id);
  Flag testFloats(const lir::Instr& instr);
  void select(Value id);
  void load(Value id);
  void store(const lir::Instr& instr);
  void takeResult(Value id);

  const lir::Function& function_;
  const Lifetimes& lifetimes_;
  Assembler& code_;
  Data& data_;
  bool canRound_;
  Allocator registers_;
};

}  // namespace tierup::first_tier::x86

// Chooses the x86-64 instructions for what happens within a block.
#pragma once

#include <optional>
#include <vector>

#include "first_tier/allocator.h"
#include "first_tier/x86/assembler.h"
#include "first_tier/x86/data.h"
#include "lir/function.h"

namespace tierup::first_tier::x86 {

/// By value: the loads that become a memory operand of their only user.
std::vector<bool> findFoldedLoads(const lir::Function& function);

/// rax and xmm15 are not allocated: any instruction may use them for a moment.
class Instructions {
 public:
  Instructions(const lir::Function& function, const Vm& vm, const Lifetimes& lifetimes,
               const std::vector<bool>& isFolded, Assembler& code, Data& data);

  Allocator& registers() { return registers_; }

  /// Any instruction but a guard or a block's last. One with an exit leaves the flags for that.
  void emit(Value id);
  /// Sets the flags, and gives the one under which the instruction's test holds.
  Flag test(const lir::Instr& instr);
  void move(const Move& move);
  /// Puts a region's code in kCallTarget, and its arguments in their registers.
  void passToRegion(const lir::Instr& instr);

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
  void call(Value id, Operand target);
  void takeResult(Value id);

  const lir::Function& function_;
  const std::vector<bool>& isFolded_;
  Assembler& code_;
  Data& data_;
  bool canRound_;
  Allocator registers_;
};

}  // namespace tierup::first_tier::x86

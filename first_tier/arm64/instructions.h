// Chooses the AArch64 instructions for what happens within a block.
#pragma once

#include <vector>

#include "first_tier/allocator.h"
#include "first_tier/arm64/assembler.h"
#include "first_tier/arm64/frame.h"
#include "first_tier/data.h"
#include "lir/function.h"

namespace tierup::first_tier::arm64 {

/// x16, x30 and d31 are not allocated: any instruction may use them for a moment.
/// generator.cpp says what the public members are for.
class Instructions {
 public:
  using Assembler = arm64::Assembler;
  using Flag = arm64::Flag;
  using Frame = arm64::Frame;
  static constexpr Register kResult = x0;

  static uint32_t dwarfNumberOf(Register name) { return arm64::dwarfNumberOf(name); }
  /// No instruction computes from memory.
  static std::vector<bool> findFoldedLoads(const lir::Function& function) {
    return std::vector<bool>(function.instrs.size());
  }

  Instructions(const lir::Function& function, const Vm& vm, const Lifetimes& lifetimes,
               Assembler& code, Data& data);

  Allocator& registers() { return registers_; }
  void emit(Value id);
  Flag emitChecked(Value id);
  Flag test(const lir::Instr& instr);
  void move(const Move& move);

 private:
  Register operand(const lir::Instr& instr, size_t position, lir::Type type = lir::Type::Int) {
    return registers_.use(function_.operandsOf(instr)[position], type);
  }
  void moveTo(Register to, Location from);
  /// A register with the bits, of either kind. It is x16 unless they are in one already.
  Register borrow(Location from);

  /// On the instruction's first two operands. With no result, it only sets the flags.
  void combine(Encoding encoding, const lir::Instr& instr, Value result = lir::kNone);
  void computeFloat(Value id);
  void truncate(Value id);
  void store(const lir::Instr& instr);
  void takeResult(Value id);

  const lir::Function& function_;
  Assembler& code_;
  Data& data_;
  Allocator registers_;
};

}  // namespace tierup::first_tier::arm64

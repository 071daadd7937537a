#include "first_tier/arm64/instructions.h"

#include <array>
#include <bit>
#include <stdexcept>

#include "first_tier/calls.h"

namespace tierup::first_tier::arm64 {
namespace {

using lir::Condition;
using lir::Instr;
using lir::Op;
using lir::Type;

constexpr RegisterSet between(Register first, Register end) { return setOf(end) - setOf(first); }

constexpr std::array<Register, 8> kArguments{0, 1, 2, 3, 4, 5, 6, 7};
/// x18 and x29 stay as they are, for hosts that keep a shadow stack or a chain of frames there.
constexpr Machine kMachine{.integers = between(x0, x16) | setOf(x17) | between(x19, x29),
                           .floats = between(d0, d31),
                           .preserved = between(x19, x29) | between(d8, d16),
                           .spare = d31,
                           .arguments = kArguments,
                           .firstFloatArgument = d0,
                           .callTarget = kCallTarget};

Encoding encodingOf(Opcode opcode) {
  switch (opcode) {
    case Opcode::Add:
      return op::kAdd;
    case Opcode::AddChecked:
      return op::kAddSettingFlags;
    case Opcode::Sub:
      return op::kSubtract;
    case Opcode::SubChecked:
      return op::kSubtractSettingFlags;
    case Opcode::Mul:
      return op::kMultiply;
    case Opcode::MulHigh:
      return op::kMultiplyHigh;
    case Opcode::UnsignedDiv:
      return op::kDivide;
    case Opcode::And:
    case Opcode::Both:
      return op::kAnd;
    case Opcode::Or:
    case Opcode::Either:
      return op::kOr;
    case Opcode::Xor:
      return op::kXor;
    case Opcode::Shl:
      return op::kShiftLeft;
    case Opcode::Shr:
      return op::kShiftRight;
    case Opcode::Sar:
      return op::kShiftRightSigned;
    case Opcode::FAdd:
      return op::kFloatAdd;
    case Opcode::FSub:
      return op::kFloatSubtract;
    case Opcode::FMul:
      return op::kFloatMultiply;
    case Opcode::FDiv:
      return op::kFloatDivide;
    case Opcode::FNeg:
      return op::kFloatNegate;
    case Opcode::FAbs:
      return op::kFloatAbsolute;
    case Opcode::FSqrt:
      return op::kFloatRoot;
    case Opcode::FFloor:
      return op::kFloatFloor;
    case Opcode::FCeil:
      return op::kFloatCeil;
    case Opcode::IntToFloat:
      return op::kIntToFloat;
    default:
      throw std::logic_error("the first tier has no instructions for a scalar op");
  }
}

}  // namespace

Instructions::Instructions(const lir::Function& function, const Vm& /*vm*/,
                           const Lifetimes& lifetimes, Assembler& code, Data& data)
    : function_(function),
      code_(code),
      data_(data),
      registers_(function, lifetimes, kMachine, argumentBytesOf(function, kMachine),
                 [this](const Move& each) { move(each); }) {}

void Instructions::emit(Value id) {
  const Instr& instr = function_[id];
  switch (instr.op) {
    case Op::Copy: {
      const Location from = registers_.locate(function_.operandsOf(instr)[0]);
      return moveTo(registers_.define(id), from);
    }
    case Op::StackPointer:
      return code_.addToPointer(registers_.define(id), sp, 0);
    case Op::ZeroByte:
      return code_.addressOfData(registers_.define(id), data_.constant(0));
    case Op::Compute:
      if (instr.opcode == Opcode::FloatToInt) {
        return truncate(id);
      }
      if (instr.opcode == Opcode::TrailingZeros) {
        code_.emit(op::kReverseBits, x16, operand(instr, 0));
        return code_.emit(op::kLeadingZeros, registers_.define(id), x16);
      }
      return instr.type == Type::Float ? computeFloat(id)
                                       : combine(encodingOf(instr.opcode), instr, id);
    case Op::Quotient:
      return combine(op::kDivideSigned, instr, id);
    case Op::Remainder: {
      const Register dividend = operand(instr, 0);
      const Register divisor = operand(instr, 1);
      code_.emit(op::kDivideSigned, x16, dividend, divisor);
      code_.emit(op::kMultiply, x16, x16, divisor);
      return code_.emit(op::kSubtract, registers_.define(id), dividend, x16);
    }
    case Op::Compare: {
      const Flag flag = test(instr);
      return code_.setIf(flag, registers_.define(id));
    }
    case Op::Select: {
      const Flag flag = test(instr);
      const Register yes = operand(instr, 2, instr.type);
      const Register no = operand(instr, 3, instr.type);
      return code_.select(flag, registers_.define(id), yes, no);
    }
    case Op::Load: {
      const Register base = operand(instr, 0);
      return code_.load(instr.width, registers_.define(id), base, instr.number);
    }
    case Op::Store:
      return store(instr);
    case Op::Call:
      passToHelper(function_, instr, registers_);
      code_.loadData(x16, data_.import(blob::place(blob::Source::Helper, instr.number)));
      code_.call(x16);
      return takeResult(id);
    case Op::CallRegion:
      passToRegion(function_, instr, registers_);
      code_.call(kCallTarget);
      return takeResult(id);
    default:
      throw std::logic_error("the first tier has no instructions for an op");
  }
}

Flag Instructions::emitChecked(Value id) {
  const Instr& instr = function_[id];
  if (instr.op == Op::CountDown) {
    code_.loadData(x30, data_.runtime(wire::Blob::RUNTIME_COUNTER));
    code_.load(Width::U32, x16, x30, 0);
    code_.emit(withConstant(op::kSubtract32SettingFlags, 1).value(), x16, x16);
    code_.store(Width::U32, x16, x30, 0);
    return Flag::Sign;
  }
  if (instr.opcode != Opcode::MulChecked) {
    combine(encodingOf(instr.opcode), instr, id);
    return Flag::Overflow;
  }
  // The product fits if its high half only extends the sign.
  const Register left = operand(instr, 0);
  const Register right = operand(instr, 1);
  const Register product = registers_.define(id);
  code_.emit(op::kMultiplyHighSigned, x16, left, right);
  code_.emit(op::kMultiply, product, left, right);
  code_.emit(op::kSubtractSignSettingFlags, xzr, x16, product);
  return Flag::NotEqual;
}

Flag Instructions::test(const Instr& instr) {
  if (isOnFloats(instr.condition)) {
    const Register left = operand(instr, 0, Type::Float);
    code_.emit(op::kFloatCompare, 0, left, operand(instr, 1, Type::Float));
  } else {
    const bool isOfBits = instr.condition >= Condition::NoBits;
    combine(isOfBits ? op::kAndSettingFlags : op::kSubtractSettingFlags, instr);
  }
  // With a NaN, the flags say "not equal", "no sign" and "above".
  using enum Flag;
  constexpr std::array kFlags{Equal, NotEqual, Less,         NotLess, LessOrEqual,  Greater,
                              Below, NotBelow, BelowOrEqual, Above,   Equal,        NotEqual,
                              Equal, NotEqual, Sign,         NoSign,  BelowOrEqual, Above};
  return kFlags.at(static_cast<size_t>(instr.condition));
}

// Moves

void Instructions::move(const Move& move) {
  move.to.isRegister() ? moveTo(move.to.name(), move.from)
                       : code_.store(Width::I64, borrow(move.from), sp, move.to.number);
}

void Instructions::moveTo(Register to, Location from) {
  switch (from.kind) {
    case Location::Kind::Register:
      return code_.move(to, from.name());
    case Location::Kind::Stack:
      return code_.load(Width::I64, to, sp, from.number);
    case Location::Kind::Constant:
      return isFloat(to) ? code_.loadData(to, data_.constant(from.number))
                         : code_.moveImmediate(to, from.number);
    case Location::Kind::Import:
      return code_.loadData(to, data_.import(static_cast<blob::Place>(from.number)));
  }
}

Register Instructions::borrow(Location from) {
  if (from.isRegister()) {
    return from.name();
  }
  if (from == Location{Location::Kind::Constant, 0}) {
    return xzr;
  }
  moveTo(x16, from);
  return x16;
}

// Arithmetic

void Instructions::combine(Encoding encoding, const Instr& instr, Value result) {
  const Instr& second = function_[function_.operandsOf(instr)[1]];
  const std::optional<Encoding> shorter =
      second.op == Op::Constant ? withConstant(encoding, second.number) : std::nullopt;
  const Register left = operand(instr, 0);
  const Register right = shorter ? 0 : operand(instr, 1);
  code_.emit(shorter.value_or(encoding),
             result == lir::kNone ? Register{xzr} : registers_.define(result), left, right);
}

/// Operands are never exchanged: of two quiet NaNs, the result is the first.
void Instructions::computeFloat(Value id) {
  const Instr& instr = function_[id];
  const Register left =
      operand(instr, 0, instr.opcode == Opcode::IntToFloat ? Type::Int : Type::Float);
  const Register right = instr.operandCount > 1 ? operand(instr, 1, Type::Float) : 0;
  code_.emit(encodingOf(instr.opcode), registers_.define(id), left, right);
}

/// The instruction gives 0 for a NaN, and the largest integer above the range.
void Instructions::truncate(Value id) {
  const Register number = operand(function_[id], 0, Type::Float);
  const Register result = registers_.define(id);
  code_.loadData(d31, data_.constant(std::bit_cast<int64_t>(0x1p63)));
  code_.emit(op::kFloatCompare, 0, number, d31);
  code_.emit(op::kFloatToIntSaturating, result, number);
  code_.moveImmediate(x16, INT64_MIN);
  code_.select(Flag::Sign, result, result, x16);
}

// Memory and calls

void Instructions::store(const Instr& instr) {
  const Register base = operand(instr, 0);
  code_.store(instr.width, borrow(registers_.locate(function_.operandsOf(instr)[1])), base,
              instr.number);
}

void Instructions::takeResult(Value id) {
  const Instr& instr = function_[id];
  if (instr.uses == 0) {
    return;
  }
  const Register result = registers_.define(id);
  instr.type == Type::Bool
      ? code_.emit(withConstant(op::kAnd, UINT8_MAX).value(), result, x0)
      : code_.move(result, instr.type == Type::Float ? Register{d0} : Register{x0});
}

}  // namespace tierup::first_tier::arm64

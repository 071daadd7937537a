#include "first_tier/x86/instructions.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "first_tier/calls.h"

namespace tierup::first_tier::x86 {
namespace {

using lir::Condition;
using lir::Instr;
using lir::Op;
using lir::Type;

constexpr uint8_t kWord = 8;
constexpr RegisterSet kPreserved = setOf(rbx, rbp, r12, r13, r14, r15);
constexpr std::array<Register, 6> kArguments{rdi, rsi, rdx, rcx, r8, r9};
constexpr Machine kMachine{.integers = kPreserved | setOf(rcx, rdx, rsi, rdi, r8, r9, r10, r11),
                           .floats = setOf(xmm15) - setOf(xmm0),
                           .preserved = kPreserved,
                           .spare = xmm15,
                           .arguments = kArguments,
                           .firstFloatArgument = xmm0,
                           .callTarget = kCallTarget};

/// Whether a test of the narrow bytes in memory gives what one of the loaded value would.
bool comparesInMemory(const Instr& load, Condition condition, int64_t constant) {
  switch (load.width) {
    case Width::U8:
      return !isSigned(condition) && std::in_range<uint8_t>(constant);
    case Width::U32:
      return !isSigned(condition) && constant >= 0 && std::in_range<int32_t>(constant);
    case Width::I32:
    case Width::I64:
      return std::in_range<int32_t>(constant);
    default:
      return false;
  }
}

/// The operand that an instruction could read from memory, if it is a load.
Value foldableOperand(const lir::Function& function, const Instr& instr) {
  const std::span<const Value> operands = function.operandsOf(instr);
  const auto isWholeLoad = [&](Value value) { return lir::sizeOf(function[value].width) == kWord; };
  const bool isTest = instr.op == Op::Guard || instr.op == Op::Branch || instr.op == Op::Compare;
  if (isTest && !isOnFloats(instr.condition)) {
    if (const Instr& right = function[operands[1]]; right.op == Op::Constant) {
      return comparesInMemory(function[operands[0]], instr.condition, right.number) ? operands[0]
                                                                                    : lir::kNone;
    }
    return isWholeLoad(operands[1]) ? operands[1] : lir::kNone;
  }
  const bool isArithmetic = instr.op == Op::Compute && operands.size() == 2 &&
                            (instr.type == Type::Float || instr.opcode <= Opcode::Mul);
  return isArithmetic && isWholeLoad(operands[1]) ? operands[1] : lir::kNone;
}

}  // namespace

std::vector<bool> Instructions::findFoldedLoads(const lir::Function& function) {
  std::vector<bool> isFolded(function.instrs.size());
  // For each load, which run of instructions without a write or a call it is in.
  std::vector<uint32_t> runs(function.instrs.size());
  uint32_t run = 0;
  for (const uint32_t block : function.order) {
    ++run;
    for (const Value id : function.blocks[block].instrs) {
      const Instr& instr = function[id];
      if (instr.op == Op::Load) {
        runs[index(id)] = run += instr.hasEffect ? 1 : 0;
      } else if (instr.op == Op::Store || instr.isCall()) {
        ++run;
      } else if (const Value load = foldableOperand(function, instr); load != lir::kNone) {
        isFolded[index(load)] = runs[index(load)] == run && function[load].uses == 1;
      }
    }
  }
  return isFolded;
}

Instructions::Instructions(const lir::Function& function, const Vm& vm, const Lifetimes& lifetimes,
                           Assembler& code, Data& data)
    : function_(function),
      lifetimes_(lifetimes),
      code_(code),
      data_(data),
      canRound_(std::ranges::any_of(vm.cpuFeatures,
                                    [](const std::string& feature) {
                                      return feature.starts_with("sse4.") ||
                                             feature.starts_with("avx");
                                    })),
      registers_(function, lifetimes, kMachine, argumentBytesOf(function, kMachine),
                 [this](const Move& each) { move(each); }) {}

void Instructions::emit(Value id) {
  const Instr& instr = function_[id];
  switch (instr.op) {
    case Op::Copy: {
      const Location from = registers_.locate(operandOf(instr, 0));
      return move({Location::of(registers_.define(id)), from});
    }
    case Op::StackPointer:
      return code_.move(registers_.define(id), rsp);
    case Op::ZeroByte:
      return code_.emit(op::kLoadAddress, registers_.define(id), Operand::data(data_.constant(0)));
    case Op::Compute:
      if (instr.opcode == Opcode::TrailingZeros) {
        const Operand bits = anywhere(operandOf(instr, 0));
        const Register result = registers_.define(id);
        code_.emit(op::kScanBits, result, bits);
        return code_.moveIf(Flag::Equal, result, Operand::data(data_.constant(64)));
      }
      return instr.type == Type::Float || instr.opcode == Opcode::FloatToInt
                 ? computeFloat(id)
                 : computeInteger(id, instr.opcode);
    case Op::Quotient:
      return wide(id, Wide::DivideSigned, rax);
    case Op::Remainder:
      return wide(id, Wide::DivideSigned, rdx);
    case Op::Compare:
      code_.setIf(test(instr), rax);
      return code_.emit(op::kLoad8, registers_.define(id), rax);
    case Op::Select:
      return select(id);
    case Op::Load:
      return load(id);
    case Op::Store:
      return store(instr);
    case Op::Call: {
      const uint32_t target = data_.import(blob::place(blob::Source::Helper, instr.number));
      passToHelper(function_, instr, registers_);
      code_.call(Operand::data(target));
      return takeResult(id);
    }
    case Op::CallRegion:
      passToRegion(function_, instr, registers_);
      code_.call(kCallTarget);
      return takeResult(id);
    default:
      throw std::logic_error("the first tier has no instructions for an op");
  }
}

Flag Instructions::emitChecked(Value id) {
  if (const Instr& instr = function_[id]; instr.op == Op::Checked) {
    computeInteger(id, instr.opcode);
    return Flag::Overflow;
  }
  code_.move(rax, Operand::data(data_.runtime(wire::Blob::RUNTIME_COUNTER)));
  code_.aluImmediate(Alu::Sub, sizeof(int32_t), Operand::at(rax, 0), 1);
  return Flag::Sign;
}

// Operands

std::optional<int32_t> Instructions::immediateOf(Value value) const {
  const Instr& instr = function_[value];
  return instr.op == Op::Constant && std::in_range<int32_t>(instr.number)
             ? std::optional(static_cast<int32_t>(instr.number))
             : std::nullopt;
}

Operand Instructions::operandAt(Location place) {
  switch (place.kind) {
    case Location::Kind::Register:
      return place.name();
    case Location::Kind::Stack:
      return Operand::at(rsp, place.number);
    case Location::Kind::Constant:
      return Operand::data(data_.constant(place.number));
    case Location::Kind::Import:
      break;
  }
  return Operand::data(data_.import(static_cast<blob::Place>(place.number)));
}

Operand Instructions::anywhere(Value value) {
  return lifetimes_.isFolded(value) ? addressOf(function_[value])
                                    : operandAt(registers_.locate(value));
}

Operand Instructions::addressOf(const Instr& access) {
  return Operand::at(registers_.use(operandOf(access, 0), Type::Int), access.number);
}

void Instructions::move(const Move& move) {
  const auto& [to, from] = move;
  const bool isConstant = from.kind == Location::Kind::Constant;
  if (to.isRegister()) {
    isConstant && !isFloat(to.name()) ? code_.moveImmediate(to.name(), from.number)
                                      : code_.move(to.name(), operandAt(from));
  } else if (from.isRegister()) {
    code_.store(kWord, operandAt(to), from.name());
  } else if (isConstant && std::in_range<int32_t>(from.number)) {
    code_.storeImmediate(kWord, operandAt(to), static_cast<int32_t>(from.number));
  } else {
    code_.move(rax, operandAt(from));
    code_.store(kWord, operandAt(to), rax);
  }
}

// Arithmetic

void Instructions::computeInteger(Value id, Opcode opcode) {
  Value left = operandOf(function_[id], 0);
  Value right = operandOf(function_[id], 1);
  const auto commute = [&] {
    if (!registers_.diesInRegister(left) && registers_.diesInRegister(right)) {
      std::swap(left, right);
    }
  };
  const auto commuting = [&](Alu kind) {
    commute();
    add(id, left, right, kind);
  };
  switch (opcode) {
    case Opcode::Add:
      if (const std::optional<int32_t> offset = immediateOf(right);
          offset && !function_[left].isInNoBlock()) {
        const Operand sum = Operand::at(registers_.use(left, Type::Int), *offset);
        return code_.emit(op::kLoadAddress, registers_.define(id), sum);
      }
      return commuting(Alu::Add);
    case Opcode::AddChecked:
      return commuting(Alu::Add);
    case Opcode::Sub:
    case Opcode::SubChecked:
      return add(id, left, right, Alu::Sub);
    case Opcode::And:
    case Opcode::Both:
      return commuting(Alu::And);
    case Opcode::Or:
    case Opcode::Either:
      return commuting(Alu::Or);
    case Opcode::Xor:
      return commuting(Alu::Xor);
    case Opcode::Mul:
    case Opcode::MulChecked:
      commute();
      return multiply(id, left, right);
    case Opcode::Shl:
      return shift(id, left, right, Shift::Left);
    case Opcode::Shr:
      return shift(id, left, right, Shift::Right);
    case Opcode::Sar:
      return shift(id, left, right, Shift::RightSigned);
    case Opcode::MulHigh:
      return wide(id, Wide::Multiply, rdx);
    case Opcode::UnsignedDiv:
      return wide(id, Wide::Divide, rax);
    default:
      throw std::logic_error("the first tier has no instructions for an op of integers");
  }
}

void Instructions::add(Value id, Value left, Value right, Alu kind) {
  if (const std::optional<int32_t> constant = immediateOf(right)) {
    code_.aluImmediate(kind, kWord, registers_.defineOver(id, left), *constant);
  } else {
    const Operand other = anywhere(right);
    code_.alu(kind, registers_.defineOver(id, left), other);
  }
}

void Instructions::multiply(Value id, Value left, Value right) {
  if (const std::optional<int32_t> constant = immediateOf(right)) {
    const Operand other = anywhere(left);
    code_.multiplyImmediate(registers_.define(id), other, *constant);
  } else {
    const Operand other = anywhere(right);
    code_.emit(op::kMultiply, registers_.defineOver(id, left), other);
  }
}

void Instructions::shift(Value id, Value left, Value right, Shift kind) {
  if (const Instr& count = function_[right]; count.op == Op::Constant) {
    code_.shift(kind, registers_.defineOver(id, left), static_cast<uint64_t>(count.number) % 64);
  } else {
    registers_.reserve(rcx);
    move({Location::of(rcx), registers_.locate(right)});
    code_.shift(kind, registers_.defineOver(id, left));
  }
}

void Instructions::wide(Value id, Wide kind, Register result) {
  registers_.reserve(rdx);
  move({Location::of(rax), registers_.locate(operandOf(function_[id], 0))});
  if (kind == Wide::DivideSigned) {
    code_.extendSignIntoRdx();
  } else if (kind == Wide::Divide) {
    code_.moveImmediate(rdx, 0);
  }
  code_.wide(kind, anywhere(operandOf(function_[id], 1)));
  code_.move(registers_.define(id), result);
}

/// Operands are never exchanged: of two NaNs, the result is the first.
void Instructions::computeFloat(Value id) {
  const Instr& instr = function_[id];
  const Value first = operandOf(instr, 0);
  const auto combine = [&](Encoding encoding, Operand other) {
    code_.emit(encoding, registers_.defineOver(id, first), other);
  };
  const auto mask = [&](Encoding encoding, int64_t bits) {
    code_.move(xmm15, Operand::data(data_.constant(bits)));
    combine(encoding, xmm15);
  };
  switch (instr.opcode) {
    case Opcode::FAdd:
      return combine(op::kFloatAdd, anywhere(operandOf(instr, 1)));
    case Opcode::FSub:
      return combine(op::kFloatSubtract, anywhere(operandOf(instr, 1)));
    case Opcode::FMul:
      return combine(op::kFloatMultiply, anywhere(operandOf(instr, 1)));
    case Opcode::FDiv:
      return combine(op::kFloatDivide, anywhere(operandOf(instr, 1)));
    case Opcode::FNeg:
      return mask(op::kFloatXor, INT64_MIN);
    case Opcode::FAbs:
      return mask(op::kFloatAnd, INT64_MAX);
    case Opcode::FSqrt: {
      const Register name = registers_.defineOver(id, first);
      return code_.emit(op::kFloatRoot, name, name);
    }
    case Opcode::FFloor:
    case Opcode::FCeil: {
      const bool isUp = instr.opcode == Opcode::FCeil;
      if (canRound_) {
        const Register name = registers_.defineOver(id, first);
        return code_.round(name, name, isUp);
      }
      Moves argument{{Location::of(xmm0), registers_.locate(first)}};
      registers_.prepareCall(argument);
      code_.call(Operand::data(
          data_.runtime(isUp ? wire::Blob::RUNTIME_CEIL : wire::Blob::RUNTIME_FLOOR)));
      return takeResult(id);
    }
    case Opcode::IntToFloat: {
      const Operand from = anywhere(first);
      const Register name = registers_.define(id);
      // The conversion would wait for the register's last value.
      code_.emit(op::kFloatXor, name, name);
      return code_.emit(op::kIntToFloat, name, from);
    }
    case Opcode::FloatToInt: {
      const Operand from = anywhere(first);
      return code_.emit(op::kFloatToInt, registers_.define(id), from);
    }
    default:
      throw std::logic_error("the first tier has no instructions for an op of floats");
  }
}

// Tests

Flag Instructions::test(const Instr& instr) {
  if (isOnFloats(instr.condition)) {
    return testFloats(instr);
  }
  const Value left = operandOf(instr, 0);
  const Value right = operandOf(instr, 1);
  const bool isOfBits = instr.condition >= Condition::NoBits;
  if (const std::optional<int32_t> constant = immediateOf(right)) {
    const Operand other = anywhere(left);
    const auto size = static_cast<uint8_t>(
        lifetimes_.isFolded(left) ? lir::sizeOf(function_[left].width) : kWord);
    if (isOfBits) {
      code_.testImmediate(size, other, *constant);
    } else if (*constant == 0 && other.kind == Operand::Kind::Register) {
      code_.emit(op::kTest, other.base, other);
    } else {
      code_.aluImmediate(Alu::Compare, size, other, *constant);
    }
  } else {
    const Register first = registers_.use(left, Type::Int);
    isOfBits ? code_.emit(op::kTest, first, anywhere(right))
             : code_.alu(Alu::Compare, first, anywhere(right));
  }
  using enum Flag;
  constexpr std::array kFlags{Equal, NotEqual, Less,         NotLess, LessOrEqual, Greater,
                              Below, NotBelow, BelowOrEqual, Above,   Equal,       NotEqual};
  return kFlags.at(static_cast<size_t>(instr.condition));
}

/// With a NaN, the flags say "below", "equal" and "parity". So `a < b` is asked as `b > a`.
Flag Instructions::testFloats(const Instr& instr) {
  const Register right = registers_.use(operandOf(instr, 1), Type::Float);
  code_.emit(op::kFloatCompare, right, anywhere(operandOf(instr, 0)));
  if (instr.condition <= Condition::NotFloatEqual) {
    const Label ordered = code_.newLabel();
    code_.jumpIf(Flag::NoParity, ordered);
    code_.emit(op::kTest, rsp, rsp);
    code_.place(ordered);
  }
  using enum Flag;
  constexpr std::array kFlags{Equal, NotEqual, Above, BelowOrEqual, NotBelow, Below};
  return kFlags.at(static_cast<size_t>(instr.condition) -
                   static_cast<size_t>(Condition::FloatEqual));
}

void Instructions::select(Value id) {
  const Instr& instr = function_[id];
  Flag flag = test(instr);
  Value yes = operandOf(instr, 2);
  Value no = operandOf(instr, 3);
  if (registers_.diesInRegister(yes) || immediateOf(yes)) {
    std::swap(yes, no);
    flag = inverse(flag);
  }
  const Operand other = anywhere(yes);
  const Register result = registers_.defineOver(id, no);
  if (instr.type == Type::Float) {
    const Label done = code_.newLabel();
    code_.jumpIf(inverse(flag), done);
    code_.move(result, other);
    code_.place(done);
  } else {
    code_.moveIf(flag, result, other);
  }
}

// Memory and calls

void Instructions::load(Value id) {
  constexpr std::array kNarrow{op::kLoad8,        op::kLoadSigned8, op::kLoad16,
                               op::kLoadSigned16, op::kLoad32,      op::kLoadSigned32};
  const Instr& instr = function_[id];
  const Operand address = addressOf(instr);
  const Register result = registers_.define(id);
  instr.width < Width::I64 ? code_.emit(kNarrow[static_cast<size_t>(instr.width)], result, address)
                           : code_.move(result, address);
}

void Instructions::store(const Instr& instr) {
  const Value value = operandOf(instr, 1);
  const auto size = static_cast<uint8_t>(lir::sizeOf(instr.width));
  const Operand address = addressOf(instr);
  const Location from = registers_.locate(value);
  if (const std::optional<int32_t> constant = immediateOf(value)) {
    code_.storeImmediate(size, address, *constant);
  } else if (from.isRegister() && (size == kWord || !isFloat(from.name()))) {
    code_.store(size, address, from.name());
  } else {
    move({Location::of(rax), from});
    code_.store(size, address, rax);
  }
}

void Instructions::takeResult(Value id) {
  const Instr& instr = function_[id];
  if (instr.uses == 0) {
    return;
  }
  const Register result = registers_.define(id);
  instr.type == Type::Bool
      ? code_.emit(op::kLoad8, result, rax)
      : code_.move(result, instr.type == Type::Float ? Register{xmm0} : Register{rax});
}

}  // namespace tierup::first_tier::x86

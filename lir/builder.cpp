#include "lir/builder.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "hir/edit.h"
#include "hir/evaluate.h"

namespace tierup::lir {
namespace {

/// A condition of more parts is computed, and not split into a branch for each.
constexpr int64_t kMostSplits = 6;

bool commutes(Opcode opcode) {
  return opcode == Opcode::Add || opcode == Opcode::Mul || opcode == Opcode::And ||
         opcode == Opcode::Or || opcode == Opcode::Xor || opcode == Opcode::Both ||
         opcode == Opcode::Either;
}

/// The condition on integers that holds with the operands exchanged.
Condition mirrored(Condition condition) {
  using enum Condition;
  constexpr std::array kMirrors{Equal, NotEqual,     Greater,  LessOrEqual, NotLess, Less,
                                Above, BelowOrEqual, NotBelow, Below,       NoBits,  SomeBits};
  return kMirrors.at(static_cast<size_t>(condition));
}

}  // namespace

Builder::Builder(Function& function) : function_(function), block_(addBlock()) {
  for (int argument = 0; argument < 3; ++argument) {
    addPhi(block_, Type::Int);
  }
}

uint32_t Builder::addBlock() {
  function_.blocks.emplace_back();
  return static_cast<uint32_t>(function_.blocks.size() - 1);
}

Value Builder::addPhi(uint32_t block, Type type) {
  std::vector<Value>& phis = function_.blocks[block].phis;
  return phis.emplace_back(
      create({.op = Op::Phi, .type = type, .block = block, .number = std::ssize(phis)}));
}

void Builder::jump(Edge edge) {
  add({.op = Op::Jump});
  function_.blocks[block_].edgeRoom[0] = std::move(edge);
  function_.blocks[block_].edgeCount = 1;
}

void Builder::branch(Value condition, int64_t odds, Edge ifTrue, Edge ifFalse) {
  if (const std::optional<Pair> pair = pairOf(condition)) {
    // Each test gets half of the rarer outcome, as far as it can cause that alone.
    const uint32_t onward = addBlock();
    const int64_t rarer = std::min(odds, hir::kBranchScale - odds);
    const int64_t decides = pair->needsBoth ? hir::kBranchScale - odds : odds;
    const int64_t early = decides == rarer ? std::max<int64_t>(rarer / 2, 1) : decides - rarer;
    Edge& decided = pair->needsBoth ? ifFalse : ifTrue;
    const Edge other{onward, (pair->needsBoth ? ifTrue : ifFalse).isRare};
    pair->needsBoth ? branch(pair->first, hir::kBranchScale - early, other, decided)
                    : branch(pair->first, early, decided, other);
    enter(onward);
    const int64_t late =
        std::max<int64_t>((decides - early) * hir::kBranchScale / (hir::kBranchScale - early), 1);
    return branch(pair->second, pair->needsBoth ? hir::kBranchScale - late : late,
                  std::move(ifTrue), std::move(ifFalse));
  }
  const Test test = testOf(condition);
  add({.op = Op::Branch, .condition = test.condition, .number = odds}, {test.left, test.right});
  function_.blocks[block_].edgeRoom = {std::move(ifTrue), std::move(ifFalse)};
  function_.blocks[block_].edgeCount = 2;
}

Value Builder::constant(uint64_t bits) {
  return create({.op = Op::Constant, .type = Type::Int, .number = static_cast<int64_t>(bits)});
}

std::optional<int64_t> Builder::literal(Value value) const {
  const Instr& instr = function_[value];
  return instr.op == Op::Constant ? std::optional(instr.number) : std::nullopt;
}

Value Builder::import(blob::Source source, uint32_t number) {
  return create({.op = Op::Import,
                 .type = Type::Int,
                 .number = static_cast<uint32_t>(blob::place(source, number))});
}

Value Builder::as(Type type, Value value) {
  const Instr& instr = function_[value];
  if (instr.isInNoBlock() || (instr.type == Type::Float) == (type == Type::Float)) {
    return value;
  }
  return instr.op == Op::Copy ? operand(value, 0) : add({.op = Op::Copy, .type = type}, {value});
}

Value Builder::compute(Opcode opcode, Value left, Value right) {
  if (literal(left) && commutes(opcode)) {
    std::swap(left, right);
  }
  Type type = opcode == Opcode::Both || opcode == Opcode::Either ? Type::Bool : Type::Int;
  if (const std::optional<int64_t> known = literal(right)) {
    if (const Value simpler = simplify(opcode, left, *known); simpler != kNone) {
      return simpler;
    }
    if (opcode == Opcode::And && function_[left].type == Type::Byte) {
      type = Type::Byte;
    }
  }
  const auto joinsIn = [&](Value part) {
    return function_[part].op == Op::Compute ? function_[part].number : 0;
  };
  const int64_t joins =
      type == Type::Bool ? std::min(joinsIn(left) + joinsIn(right) + 1, kMostSplits + 1) : 0;
  return add({.op = Op::Compute, .type = type, .opcode = opcode, .number = joins}, {left, right});
}

Value Builder::simplify(Opcode opcode, Value left, int64_t right) {
  if (const std::optional<int64_t> known = literal(left)) {
    const std::optional<int64_t> result = hir::evaluate(opcode, *known, right);
    return result ? constant(*result) : kNone;
  }
  const auto bits = static_cast<uint64_t>(right);
  switch (opcode) {
    case Opcode::Add:
      if (computes(left, Opcode::Add) && literal(operand(left, 1))) {
        return compute(opcode, operand(left, 0), bits + *literal(operand(left, 1)));
      }
      return right == 0 ? left : kNone;
    case Opcode::Sub:
      return compute(Opcode::Add, left, 0 - bits);
    case Opcode::Mul:
      return std::has_single_bit(bits) ? compute(Opcode::Shl, left, std::countr_zero(bits)) : kNone;
    case Opcode::UnsignedDiv:
      return std::has_single_bit(bits) ? compute(Opcode::Shr, left, std::countr_zero(bits)) : kNone;
    case Opcode::Or:
    case Opcode::Xor:
    case Opcode::Shl:
    case Opcode::Shr:
    case Opcode::Sar:
      return right == 0 ? left : kNone;
    case Opcode::And:
      return right == 0 ? constant(0) : kNone;
    case Opcode::Both:
    case Opcode::Either:
      return (right != 0) == (opcode == Opcode::Both) ? left : constant(bits);
    default:
      return kNone;
  }
}

Value Builder::compare(Condition condition, Value left, Value right) {
  if (!isOnFloats(condition)) {
    if (literal(left) && literal(right)) {
      return constant(holds(condition, *literal(left), *literal(right)) ? 1 : 0);
    }
    if (function_[left].isInNoBlock() && !literal(right)) {
      std::swap(left, right);
      condition = mirrored(condition);
    }
    if (condition <= Condition::NotEqual && literal(right) == 0 && computes(left, Opcode::And)) {
      return compare(condition == Condition::Equal ? Condition::NoBits : Condition::SomeBits,
                     operand(left, 0), operand(left, 1));
    }
    if (const std::optional<int64_t> mask = literal(right);
        condition >= Condition::NoBits && mask && computes(left, Opcode::Shr)) {
      if (const std::optional<int64_t> count = literal(operand(left, 1))) {
        return compare(condition, operand(left, 0), *hir::evaluate(Opcode::Shl, *mask, *count));
      }
    }
  }
  return add({.op = Op::Compare, .type = Type::Bool, .condition = condition}, {left, right});
}

Value Builder::negate(Value condition) {
  const Test test = testOf(condition);
  return compare(inverse(test.condition), test.left, test.right);
}

Value Builder::select(Type type, Value condition, Value yes, Value no) {
  if (const std::optional<int64_t> known = literal(condition)) {
    return as(type, *known != 0 ? yes : no);
  }
  const Test test = testOf(condition);
  return add({.op = Op::Select, .type = type, .condition = test.condition},
             {test.left, test.right, as(type, yes), as(type, no)});
}

Value Builder::load(Type type, Width width, const Access& access) {
  const Access at = folded(access);
  return add({.op = Op::Load,
              .type = type,
              .width = width,
              .memoryClass = at.memoryClass,
              .hasEffect = at.isVolatile,
              .number = at.offset},
             {at.base});
}

void Builder::store(Width width, const Access& access, Value value) {
  const Access at = folded(access);
  add({.op = Op::Store, .width = width, .memoryClass = at.memoryClass, .number = at.offset},
      {at.base, value});
}

void Builder::delay(Value load) {
  constexpr ptrdiff_t kFarthest = 8;
  if (const Instr& instr = function_[load]; instr.op != Op::Load || instr.uses != 0) {
    return;
  }
  std::vector<Value>& instrs = function_.blocks[block_].instrs;
  const auto first = instrs.end() - std::min(std::ssize(instrs), kFarthest);
  const auto place = std::find(first, instrs.end(), load);
  if (place != instrs.end() &&
      std::none_of(place, instrs.end(), [&](Value next) { return function_[next].mayWrite(); })) {
    std::rotate(place, place + 1, instrs.end());
  }
}

uint32_t Builder::addExit(std::vector<Value> values) {
  for (const Value value : values) {
    ++function_[value].uses;
  }
  function_.exits.push_back(std::move(values));
  return static_cast<uint32_t>(function_.exits.size() - 1);
}

void Builder::guard(Value condition, uint32_t exit) {
  const std::optional<Pair> pair = pairOf(condition);
  if (pair && pair->needsBoth) {
    guard(pair->first, exit);
    return guard(pair->second, exit);
  }
  if (pair) {
    const uint32_t second = addBlock();
    const uint32_t passed = addBlock();
    branch(pair->first, hir::kBranchScale / 2, {passed}, {second});
    enter(second);
    guard(pair->second, exit);
    jump({passed});
    return enter(passed);
  }
  const Test test = testOf(condition);
  add({.op = Op::Guard, .condition = test.condition, .exit = exit}, {test.left, test.right});
}

Value Builder::add(Instr instr, std::span<const Value> operands) {
  instr.block = block_;
  instr.firstOperand = static_cast<uint32_t>(function_.operandPool.size());
  instr.operandCount = static_cast<uint32_t>(operands.size());
  for (const Value value : operands) {
    function_.operandPool.push_back(value);
    ++function_[value].uses;
  }
  std::vector<Value>& instrs = function_.blocks[block_].instrs;
  constexpr size_t kUsualLength = 6;
  instrs.reserve(kUsualLength);
  return instrs.emplace_back(create(instr));
}

Value Builder::create(const Instr& instr) {
  function_.instrs.push_back(instr);
  return Value{static_cast<uint32_t>(function_.instrs.size() - 1)};
}

bool Builder::computes(Value value, Opcode opcode) const {
  return function_[value].op == Op::Compute && function_[value].opcode == opcode;
}

std::optional<Builder::Pair> Builder::pairOf(Value condition) {
  const Instr& instr = function_[condition];
  const bool isNegated = instr.op == Op::Compare && instr.condition == Condition::Equal &&
                         literal(operand(condition, 1)) == 0;
  const Value joined = isNegated ? operand(condition, 0) : condition;
  const bool isBoth = computes(joined, Opcode::Both);
  if ((!isBoth && !computes(joined, Opcode::Either)) || function_[joined].number > kMostSplits) {
    return std::nullopt;
  }
  const auto part = [&](size_t position) {
    return isNegated ? negate(operand(joined, position)) : operand(joined, position);
  };
  return Pair{part(0), part(1), isBoth != isNegated};
}

Builder::Test Builder::testOf(Value condition) {
  if (const Instr& instr = function_[condition]; instr.op == Op::Compare) {
    return {instr.condition, operand(condition, 0), operand(condition, 1)};
  }
  return {Condition::NotEqual, condition, constant(0)};
}

Access Builder::folded(Access access) {
  if (computes(access.base, Opcode::Add) && literal(operand(access.base, 1))) {
    access.offset = *hir::evaluate(Opcode::Add, access.offset, *literal(operand(access.base, 1)));
    access.base = operand(access.base, 0);
  }
  if (!std::in_range<int32_t>(access.offset)) {
    access.base = compute(Opcode::Add, access.base, std::exchange(access.offset, 0));
  }
  return access;
}

}  // namespace tierup::lir

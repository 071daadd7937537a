#include "hir/analysis/fact.h"

#include <algorithm>
#include <bit>

#include "hir/analysis/patterns.h"
#include "hir/evaluate.h"

namespace tierup::hir {
namespace {

using Wide = __int128_t;

/// The bounds of a result before it wraps.
struct WideRange {
  Wide low;
  Wide high;
};

WideRange exactRange(Opcode opcode, const Fact& a, const Fact& b) {
  if (opcode == Opcode::Add || opcode == Opcode::AddChecked) {
    return {Wide{a.low} + b.low, Wide{a.high} + b.high};
  }
  if (opcode == Opcode::Sub || opcode == Opcode::SubChecked) {
    return {Wide{a.low} - b.high, Wide{a.high} - b.low};
  }
  const auto [low, high] = std::minmax(
      {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return {low, high};
}

Fact wrapped(const WideRange& range) {
  const auto low = static_cast<int64_t>(range.low);
  const auto high = static_cast<int64_t>(range.high);
  return Wide{high} - low == range.high - range.low ? Fact{.low = low, .high = high} : Fact{};
}

Fact clamped(const WideRange& range) {
  const auto clamp = [](Wide x) {
    return static_cast<int64_t>(std::clamp<Wide>(x, kMinInt, kMaxInt));
  };
  return {.low = clamp(range.low), .high = clamp(range.high)};
}

Fact bitwise(Opcode opcode, const Fact& a, const Fact& b) {
  if (opcode == Opcode::And && (a.low >= 0 || b.low >= 0)) {
    return {.low = 0,
            .high = std::min(a.low >= 0 ? a.high : kMaxInt, b.low >= 0 ? b.high : kMaxInt)};
  }
  if (a.low < 0 || b.low < 0) {
    return {};
  }
  const auto width = std::bit_width(static_cast<uint64_t>(std::max(a.high, b.high)));
  return {.low = 0, .high = static_cast<int64_t>((uint64_t{1} << width) - 1)};
}

Fact shift(Opcode opcode, const Fact& a, const Fact& count) {
  if (!count.constant()) {
    return opcode != Opcode::Shl && a.low >= 0 ? Fact{.low = 0, .high = a.high} : Fact{};
  }
  const uint64_t by = static_cast<uint64_t>(count.low) % 64;
  if (opcode == Opcode::Shl) {
    return wrapped({a.low * (Wide{1} << by), a.high * (Wide{1} << by)});
  }
  if (opcode == Opcode::Shr && a.low < 0 && by != 0) {
    return {.low = 0, .high = static_cast<int64_t>(UINT64_MAX >> by)};
  }
  return {.low = *evaluate(opcode, a.low, count.low), .high = *evaluate(opcode, a.high, count.low)};
}

Fact division(Opcode opcode, const Fact& a, const Fact& b) {
  if (b.low < 0 || b.high == 0 || (opcode == Opcode::UnsignedDiv && a.low < 0)) {
    return {};
  }
  if (opcode == Opcode::FloorMod) {
    return {.low = 0, .high = a.low >= 0 ? std::min(a.high, b.high - 1) : b.high - 1};
  }
  const int64_t least = std::max<int64_t>(b.low, 1);
  return {.low = *evaluate(opcode, a.low, a.low < 0 ? least : b.high),
          .high = *evaluate(opcode, a.high, a.high < 0 ? b.high : least)};
}

std::optional<bool> decided(bool isTrue, bool isFalse) {
  return isTrue || isFalse ? std::optional(isTrue) : std::nullopt;
}

std::optional<bool> compare(Opcode opcode, const Fact& a, const Fact& b) {
  if (opcode == Opcode::Eq) {
    if (a.symbol != kNoSymbol && b.symbol != kNoSymbol) {
      return a.symbol == b.symbol;
    }
    return decided(false, a.high < b.low || b.high < a.low ||
                              (a.symbol != kNoSymbol && b.constant() == 0) ||
                              (b.symbol != kNoSymbol && a.constant() == 0));
  }
  if (opcode == Opcode::Le) {
    return decided(a.high <= b.low, a.low > b.high);
  }
  if (opcode == Opcode::Below && (a.low < 0 || b.low < 0)) {
    return decided(a.low >= 0 && b.high < 0, a.high < 0 && b.low >= 0);
  }
  return decided(a.high < b.low, a.low >= b.high);
}

template <typename Integer>
Fact rangeOf() {
  return {.low = std::numeric_limits<Integer>::min(), .high = std::numeric_limits<Integer>::max()};
}

Fact loaded(Width width) {
  switch (width) {
    case Width::U8:
      return rangeOf<uint8_t>();
    case Width::I8:
      return {.low = INT8_MIN, .high = INT8_MAX};
    case Width::U16:
      return rangeOf<uint16_t>();
    case Width::I16:
      return rangeOf<int16_t>();
    case Width::U32:
      return rangeOf<uint32_t>();
    case Width::I32:
      return rangeOf<int32_t>();
    default:
      return {};
  }
}

Fact resultOf(const Instr& instr, std::span<const Fact> operands) {
  const Fact& a = operands[0];
  const Fact& b = operands[1];
  switch (instr.opcode) {
    using enum Opcode;
    case Add:
    case Sub:
    case Mul:
      return wrapped(exactRange(instr.opcode, a, b));
    case AddChecked:
    case SubChecked:
    case MulChecked:
      return clamped(exactRange(instr.opcode, a, b));
    case FloorDiv:
    case FloorMod:
    case UnsignedDiv:
      return division(instr.opcode, a, b);
    case And:
    case Or:
    case Xor:
      return bitwise(instr.opcode, a, b);
    case Shl:
    case Shr:
    case Sar:
      return shift(instr.opcode, a, b);
    case Eq:
    case Lt:
    case Le:
    case Below:
      return Fact::ofTruth(compare(instr.opcode, a, b));
    case Both:
      return {.low = std::min(a.low, b.low), .high = std::min(a.high, b.high)};
    case Either:
      return {.low = std::max(a.low, b.low), .high = std::max(a.high, b.high)};
    case Select:
      return a.constant() ? operands[a.low != 0 ? 1 : 2] : join(b, operands[2]);
    case IsType:
      return Fact::ofTruth(
          decided(isSubset(a.type, imm::types(instr)), (a.type & imm::types(instr)) == 0));
    case Refine:
    case GuardType:
      return {.type = a.type & imm::types(instr)};
    default:
      return {};
  }
}

}  // namespace

Fact join(const Fact& left, const Fact& right) {
  if (left.isImpossible() || right.isImpossible()) {
    return left.isImpossible() ? right : left;
  }
  return {.low = std::min(left.low, right.low),
          .high = std::max(left.high, right.high),
          .type = left.type | right.type,
          .symbol = left.symbol == right.symbol ? left.symbol : kNoSymbol};
}

Fact meet(const Fact& left, const Fact& right) {
  return {.low = std::max(left.low, right.low),
          .high = std::min(left.high, right.high),
          .type = left.type & right.type,
          .symbol = std::max(left.symbol, right.symbol)};
}

Fact shifted(const Fact& fact, int64_t offset) {
  return wrapped({Wide{fact.low} + offset, Wide{fact.high} + offset});
}

Fact staticFact(const Instr& instr) {
  switch (instr.opcode) {
    case Opcode::Int:
    case Opcode::Bool:
      return Fact::exactly(imm::literal(instr));
    case Opcode::Address:
      return {.symbol = imm::symbol(instr)};
    default:
      break;
  }
  if (instr.rep == Rep::Value) {
    return {.type = instr.type};
  }
  if (instr.opcode == Opcode::Load) {
    return loaded(imm::width(instr));
  }
  return instr.rep == Rep::Bool ? Fact::ofTruth(std::nullopt) : Fact{};
}

Fact transfer(const Instr& instr, std::span<const Fact> operands) {
  if (instr.rep == Rep::Float) {
    return {};
  }
  if (operands[0].isImpossible() || operands[1].isImpossible()) {
    return staticFact(instr);
  }
  if (isScalarOp(instr.opcode) && operands[0].constant() &&
      (instr.operands.size() == 1 || operands[1].constant())) {
    if (const auto result = evaluate(instr.opcode, operands[0].low, operands[1].low)) {
      return Fact::exactly(*result);
    }
  }
  return meet(resultOf(instr, operands), staticFact(instr));
}

bool mayOverflow(Opcode opcode, const Fact& left, const Fact& right) {
  const WideRange range = exactRange(opcode, left, right);
  return range.low < kMinInt || range.high > kMaxInt;
}

}  // namespace tierup::hir

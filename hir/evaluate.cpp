#include "hir/evaluate.h"

#include <bit>
#include <cmath>
#include <limits>

namespace tierup::hir {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63U;

int64_t bits(uint64_t value) { return static_cast<int64_t>(value); }
int64_t bits(double value) { return std::bit_cast<int64_t>(value); }
int64_t bits(bool value) { return value ? 1 : 0; }

std::optional<int64_t> divide(Opcode opcode, int64_t left, int64_t right) {
  if (right == 0) {
    return std::nullopt;
  }
  if (opcode == Opcode::UnsignedDiv) {
    return bits(static_cast<uint64_t>(left) / static_cast<uint64_t>(right));
  }
  if (right == -1) {  // The smallest integer would trap.
    return opcode == Opcode::FloorDiv ? bits(0 - static_cast<uint64_t>(left)) : 0;
  }
  const int64_t remainder = left % right;
  const bool roundedUp = remainder != 0 && (remainder < 0) != (right < 0);
  if (opcode == Opcode::FloorDiv) {
    return (left / right) - bits(roundedUp);
  }
  return roundedUp ? remainder + right : remainder;
}

std::optional<int64_t> checked(Opcode opcode, int64_t left, int64_t right) {
  int64_t result = 0;
  bool overflows = false;
  if (opcode == Opcode::AddChecked) {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (opcode == Opcode::SubChecked) {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else {
    overflows = __builtin_mul_overflow(left, right, &result);
  }
  return overflows ? std::nullopt : std::optional(result);
}

int64_t truncate(double value) {
  return value >= -0x1p63 && value < 0x1p63 ? static_cast<int64_t>(value)
                                            : std::numeric_limits<int64_t>::min();
}

}  // namespace

std::optional<int64_t> evaluate(Opcode opcode, int64_t left, int64_t right) {
  const auto a = static_cast<uint64_t>(left);
  const auto b = static_cast<uint64_t>(right);
  const auto x = std::bit_cast<double>(left);
  const auto y = std::bit_cast<double>(right);
  switch (opcode) {
    case Opcode::Add:
      return bits(a + b);
    case Opcode::Sub:
      return bits(a - b);
    case Opcode::Mul:
      return bits(a * b);
    case Opcode::MulHigh:
      return static_cast<int64_t>((__uint128_t{a} * b) >> 64U);
    case Opcode::TrailingZeros:
      return std::countr_zero(a);
    case Opcode::FloorDiv:
    case Opcode::FloorMod:
    case Opcode::UnsignedDiv:
      return divide(opcode, left, right);
    case Opcode::And:
    case Opcode::Both:
      return bits(a & b);
    case Opcode::Or:
    case Opcode::Either:
      return bits(a | b);
    case Opcode::Xor:
      return bits(a ^ b);
    case Opcode::Shl:
      return bits(a << (b % 64));
    case Opcode::Shr:
      return bits(a >> (b % 64));
    case Opcode::Sar:
      return bits(left < 0 ? ~(~a >> (b % 64)) : a >> (b % 64));
    case Opcode::AddChecked:
    case Opcode::SubChecked:
    case Opcode::MulChecked:
      return checked(opcode, left, right);
    case Opcode::Eq:
      return bits(left == right);
    case Opcode::Lt:
      return bits(left < right);
    case Opcode::Le:
      return bits(left <= right);
    case Opcode::Below:
      return bits(a < b);
    case Opcode::FAdd:
      return bits(x + y);
    case Opcode::FSub:
      return bits(x - y);
    case Opcode::FMul:
      return bits(x * y);
    case Opcode::FDiv:
      return bits(x / y);
    case Opcode::FNeg:
      return bits(a ^ kSignBit);
    case Opcode::FAbs:
      return bits(a & ~kSignBit);
    case Opcode::FSqrt:
      return bits(std::sqrt(x));
    case Opcode::FFloor:
      return bits(std::floor(x));
    case Opcode::FCeil:
      return bits(std::ceil(x));
    case Opcode::FEq:
      return bits(x == y);
    case Opcode::FLt:
      return bits(x < y);
    case Opcode::FLe:
      return bits(x <= y);
    case Opcode::BitsToFloat:
      return left;
    case Opcode::IntToFloat:
      return bits(static_cast<double>(left));
    case Opcode::FloatToInt:
      return truncate(x);
    case Opcode::Not:
      return bits(left == 0);
    default:
      return std::nullopt;
  }
}

}  // namespace tierup::hir

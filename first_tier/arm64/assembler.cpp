#include "first_tier/arm64/assembler.h"

#include <bit>
#include <stdexcept>

#include "lir/function.h"

namespace tierup::first_tier::arm64 {
namespace {

constexpr uint32_t kLargestImmediate = 4095;
/// In a load or a store: the register is a float's.
constexpr Encoding kOfFloat = 1U << 26U;
constexpr Encoding kLoads = 1U << 22U;

uint32_t low(Register name) { return name & 31U; }
uint32_t codeOf(Flag flag) { return static_cast<uint32_t>(flag); }
Encoding kindOf(Register name) { return isFloat(name) ? kOfFloat : 0; }

/// 12 bits, which may be shifted by 12. A negative constant takes the opposite op.
std::optional<Encoding> arithmeticWith(Encoding encoding, int64_t constant) {
  constexpr Encoding kSubtracts = 1U << 30U;
  constexpr Encoding kIsShifted = 1U << 22U;
  const auto bits = static_cast<uint64_t>(constant);
  const uint64_t size = constant < 0 ? 0 - bits : bits;
  encoding = ((encoding & 0xe0000000) | 0x11000000) ^ (constant < 0 ? kSubtracts : 0);
  if (size <= kLargestImmediate) {
    return encoding | (size << 10U);
  }
  if ((size & ~(uint64_t{kLargestImmediate} << 12U)) == 0) {
    return encoding | kIsShifted | (size >> 2U);
  }
  return std::nullopt;
}

/// One run of ones, which may wrap around. Patterns that repeat within the word are rare here.
std::optional<Encoding> logicWith(Encoding encoding, uint64_t mask) {
  const uint64_t runStarts = mask & ~std::rotl(mask, 1);
  if (!std::has_single_bit(runStarts)) {
    return std::nullopt;
  }
  const uint32_t rotation = (64U - std::countr_zero(runStarts)) % 64;
  return (encoding & 0xe0000000) | 0x12400000 | (rotation << 16U) |
         ((std::popcount(mask) - 1U) << 10U);
}

/// A move of a field of bits.
Encoding shiftBy(Encoding encoding, uint32_t count) {
  const Encoding move = encoding == op::kShiftRightSigned ? 0x93400000 : 0xd3400000;
  return encoding == op::kShiftLeft ? move | ((64 - count) % 64 << 16U) | ((63 - count) << 10U)
                                    : move | (count << 16U) | (63U << 10U);
}

}  // namespace

std::optional<Encoding> withConstant(Encoding encoding, int64_t constant) {
  switch (encoding) {
    case op::kAdd:
    case op::kAddSettingFlags:
    case op::kSubtract:
    case op::kSubtractSettingFlags:
    case op::kSubtract32SettingFlags:
      return arithmeticWith(encoding, constant);
    case op::kAnd:
    case op::kOr:
    case op::kXor:
    case op::kAndSettingFlags:
      return logicWith(encoding, constant);
    case op::kShiftLeft:
    case op::kShiftRight:
    case op::kShiftRightSigned:
      return shiftBy(encoding, static_cast<uint64_t>(constant) % 64);
    default:
      return std::nullopt;
  }
}

void Assembler::emit(Encoding encoding, Register to, Register left, Register right) {
  words_.push_back(encoding | (low(right) << 16U) | (low(left) << 5U) | low(to));
}

void Assembler::move(Register to, Register from) {
  if (to == from) {
    return;
  }
  if (isFloat(to)) {
    emit(isFloat(from) ? 0x1e604000 : 0x9e670000, to, from);
  } else {
    isFloat(from) ? emit(0x9e660000, to, from) : emit(op::kOr, to, xzr, from);
  }
}

void Assembler::moveImmediate(Register to, int64_t bits) {
  constexpr Encoding kSetInverted = 0x92800000;
  constexpr Encoding kSet = 0xd2800000;
  constexpr Encoding kInsert = 0xf2800000;
  // The first instruction fills the other three quarters with ones or with zeros.
  const bool isMostlyOnes = std::popcount(static_cast<uint64_t>(bits)) > 32;
  const auto rest = static_cast<uint64_t>(isMostlyOnes ? ~bits : bits);
  const auto put = [&](Encoding encoding, uint64_t word, uint32_t quarter) {
    emit(encoding | (quarter << 21U) | (((word >> (16 * quarter)) & 0xffffU) << 5U), to, 0);
  };
  const uint32_t first = std::countr_zero(rest) / 16 % 4;
  put(isMostlyOnes ? kSetInverted : kSet, rest, first);
  for (uint32_t quarter = first + 1; quarter < 4; ++quarter) {
    if (((rest >> (16 * quarter)) & 0xffffU) != 0) {
      put(kInsert, bits, quarter);
    }
  }
}

void Assembler::addToPointer(Register to, Register from, int32_t bytes) {
  const std::optional<Encoding> encoding = withConstant(op::kAdd, bytes);
  if (!encoding) {
    throw std::runtime_error("the region's native frame is too large for AArch64");
  }
  emit(*encoding, to, from);
}

void Assembler::select(Flag flag, Register to, Register yes, Register no) {
  emit((isFloat(to) ? 0x1e600c00 : 0x9a800000) | (codeOf(flag) << 12U), to, yes, no);
}

void Assembler::setIf(Flag flag, Register to) {
  emit(0x9a800400 | (codeOf(inverse(flag)) << 12U), to, xzr, xzr);
}

void Assembler::access(Encoding encoding, uint32_t size, Register name, Register base,
                       int64_t offset) {
  const uint32_t scale = std::countr_zero(size);
  encoding |= 0x38000000 | (scale << 30U) | kindOf(name);
  const auto bits = static_cast<uint64_t>(offset);
  if (bits % size == 0 && bits / size <= kLargestImmediate) {
    emit(encoding | 0x01000000 | (bits / size << 10U), name, base);
  } else if (offset >= -256 && offset < 256) {
    emit(encoding | ((bits & 0x1ffU) << 12U), name, base);
  } else {
    moveImmediate(kAddressScratch, offset);
    emit(encoding | 0x00206800, name, base, kAddressScratch);
  }
}

void Assembler::load(Width width, Register to, Register base, int64_t offset) {
  constexpr Encoding kLoadsSigned = 2 * kLoads;
  access(lir::isSigned(width) ? kLoadsSigned : kLoads, lir::sizeOf(width), to, base, offset);
}

void Assembler::store(Width width, Register from, Register base, int64_t offset) {
  access(0, lir::sizeOf(width), from, base, offset);
}

void Assembler::loadData(Register to, uint32_t offset) {
  refer(0x58000000 | kindOf(to) | low(to), offset, true, false);
}

void Assembler::addressOfData(Register to, uint32_t offset) {
  refer(0x10000000 | low(to), offset, true, false);
}

void Assembler::callData(uint32_t offset) { refer(0x94000000, offset, true, true); }

void Assembler::push(Register first, std::optional<Register> second) {
  if (second) {
    emit((isFloat(first) ? 0x6dbf0000 : 0xa9bf0000) | (low(*second) << 10U), first, sp);
  } else {
    emit(0xf81f0c00 | kindOf(first), first, sp);
  }
}

void Assembler::pop(Register first, std::optional<Register> second) {
  if (second) {
    emit((isFloat(first) ? 0x6cc10000 : 0xa8c10000) | (low(*second) << 10U), first, sp);
  } else {
    emit(0xf8410400 | kindOf(first), first, sp);
  }
}

Label Assembler::newLabel() {
  labels_.emplace_back();
  return Label{static_cast<uint32_t>(labels_.size() - 1)};
}

Label Assembler::here() {
  const Label label = newLabel();
  place(label);
  return label;
}

void Assembler::jumpIf(Flag flag, Label target) {
  const bool isLong = flag == Flag::Always;
  refer(isLong ? 0x14000000 : 0x54000000 | codeOf(flag), static_cast<uint32_t>(target), false,
        isLong);
}

void Assembler::refer(Encoding encoding, uint32_t target, bool isToData, bool isLong) {
  references_.push_back({static_cast<uint32_t>(words_.size()), target, isToData, isLong});
  words_.push_back(encoding);
}

void Assembler::finish(std::string& image) {
  constexpr size_t kReach = size_t{1} << 20U;
  if (image.size() + size() >= kReach) {
    throw std::runtime_error("the region's code exceeds 1 MiB, the most on AArch64");
  }
  start_ = static_cast<uint32_t>(image.size());
  for (const auto& [word, target, isToData, isLong] : references_) {
    const uint32_t to = isToData ? target : offsetOf(Label{target});
    const uint32_t distance = ((to - start_) / sizeof(uint32_t)) - word;
    words_[word] |= isLong ? distance & 0x3ffffffU : (distance & 0x7ffffU) << 5U;
  }
  image.append(reinterpret_cast<const char*>(words_.data()), size());
}

}  // namespace tierup::first_tier::arm64

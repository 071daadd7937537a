#include "first_tier/x86/assembler.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace tierup::first_tier::x86 {
namespace {

constexpr uint8_t kRex = 0x40;
constexpr uint8_t kRexWide = 8;
constexpr uint8_t kRexField = 4;
constexpr uint8_t kRexBase = 1;
constexpr uint32_t kShortJump = 2;

uint8_t low(uint8_t name) { return name & 7U; }
bool isHigh(uint8_t name) { return (name & 8U) != 0; }
/// The form of an opcode for one-byte operands has its lowest bit clear.
Encoding sized(uint32_t opcode, uint8_t size) { return {size == 1 ? opcode - 1 : opcode, size}; }
uint8_t immediateSizeFor(uint8_t size) { return std::min<uint8_t>(size, 4); }

}  // namespace

uint32_t dwarfNumberOf(Register name) {
  constexpr std::array<uint8_t, 8> kFirstEight{0, 2, 1, 3, 7, 6, 4, 5};
  if (isFloat(name)) {
    return name + 1U;
  }
  return name < kFirstEight.size() ? kFirstEight[name] : name;
}

void Assembler::encode(Encoding encoding, uint8_t field, Operand other, uint8_t immediateSize,
                       int32_t immediate) {
  if (encoding.size == 2 || encoding.prefix != 0) {
    bytes_.push_back(encoding.size == 2 ? 0x66 : encoding.prefix);
  }
  const bool isRegister = other.kind == Operand::Kind::Register;
  const uint8_t rex = (encoding.size == 8 ? kRexWide : 0) | (isHigh(field) ? kRexField : 0) |
                      (isHigh(other.base) ? kRexBase : 0);
  // Without a prefix, these numbers mean ah, ch, dh and bh.
  const bool namesNewByte = encoding.size == 1 && ((field >= rsp && immediateSize == 0) ||
                                                   (isRegister && other.base >= rsp));
  if (rex != 0 || namesNewByte) {
    bytes_.push_back(kRex | rex);
  }
  for (int shift = 16; shift >= 0; shift -= 8) {
    if (shift == 0 || (encoding.opcode >> shift) != 0) {
      bytes_.push_back(static_cast<uint8_t>(encoding.opcode >> shift));
    }
  }

  const auto modRm = [&](unsigned mode) {
    bytes_.push_back(static_cast<uint8_t>((mode << 6U) | (low(field) << 3U) | low(other.base)));
  };
  if (isRegister) {
    modRm(3);
  } else if (other.kind == Operand::Kind::Data) {
    modRm(0);
    append(0, 4);
    references_.push_back({point(), immediateSize, other.offset});
  } else {
    const bool hasOffset = other.offset != 0 || low(other.base) == rbp;
    const bool isShort = std::in_range<int8_t>(other.offset);
    const unsigned offsetMode = isShort ? 1 : 2;
    modRm(hasOffset ? offsetMode : 0);
    if (low(other.base) == rsp) {
      bytes_.push_back(0x24);
    }
    if (hasOffset) {
      append(other.offset, isShort ? 1 : 4);
    }
  }
  append(immediate, immediateSize);
}

void Assembler::emitShort(uint8_t opcode, Register name) {
  if (isHigh(name)) {
    bytes_.push_back(kRex | kRexBase);
  }
  bytes_.push_back(opcode + low(name));
}

void Assembler::append(uint64_t bits, size_t size) {
  for (; size > 0; --size, bits >>= 8U) {
    bytes_.push_back(static_cast<uint8_t>(bits));
  }
}

void Assembler::move(Register to, Operand from) {
  if (from.kind != Operand::Kind::Register) {
    encode(isFloat(to) ? Encoding{0x0f10, 4, 0xf2} : op::kLoad, to, from);
  } else if (isFloat(to) == isFloat(from.base)) {
    if (to != from.base) {
      encode(isFloat(to) ? Encoding{0x0f28, 4} : op::kLoad, to, from);
    }
  } else if (isFloat(to)) {
    encode({0x0f6e, 8, 0x66}, to, from);
  } else {
    encode({0x0f7e, 8, 0x66}, from.base, to);
  }
}

void Assembler::moveImmediate(Register to, int64_t bits) {
  if (std::in_range<uint32_t>(bits)) {
    emitShort(0xb8, to);
    append(bits, 4);
  } else if (std::in_range<int32_t>(bits)) {
    storeImmediate(8, to, static_cast<int32_t>(bits));
  } else {
    bytes_.push_back(kRex | kRexWide | (isHigh(to) ? kRexBase : 0));
    bytes_.push_back(0xb8 + low(to));
    append(bits, 8);
  }
}

void Assembler::store(uint8_t size, Operand to, Register from) {
  encode(isFloat(from) ? Encoding{0x0f11, 4, 0xf2} : sized(0x89, size), from, to);
}

void Assembler::storeImmediate(uint8_t size, Operand to, int32_t bits) {
  encode(sized(0xc7, size), 0, to, immediateSizeFor(size), bits);
}

void Assembler::alu(Alu kind, Register left, Operand right) {
  encode({(static_cast<uint32_t>(kind) << 3U) | 3U}, left, right);
}

void Assembler::aluImmediate(Alu kind, uint8_t size, Operand left, int32_t right) {
  if (size > 1 && std::in_range<int8_t>(right)) {
    encode({0x83, size}, static_cast<uint8_t>(kind), left, 1, right);
  } else {
    encode(sized(0x81, size), static_cast<uint8_t>(kind), left, immediateSizeFor(size), right);
  }
}

void Assembler::testImmediate(uint8_t size, Operand left, int32_t right) {
  size = std::in_range<uint8_t>(right) ? 1 : size;
  encode(sized(0xf7, size), 0, left, immediateSizeFor(size), right);
}

void Assembler::multiplyImmediate(Register to, Operand left, int32_t right) {
  const bool isShort = std::in_range<int8_t>(right);
  encode({isShort ? 0x6bU : 0x69U}, to, left, isShort ? 1 : 4, right);
}

void Assembler::shift(Shift kind, Register name, uint8_t count) {
  encode({0xc1}, static_cast<uint8_t>(kind), name, 1, count);
}

void Assembler::shift(Shift kind, Register name) {
  encode({0xd3}, static_cast<uint8_t>(kind), name);
}

void Assembler::wide(Wide kind, Operand other) {
  encode({0xf7}, static_cast<uint8_t>(kind), other);
}

void Assembler::extendSignIntoRdx() { bytes_.insert(bytes_.end(), {kRex | kRexWide, 0x99}); }

void Assembler::setIf(Flag flag, Register to) {
  encode({0x0f90 + static_cast<uint32_t>(flag), 1}, 0, to);
}

void Assembler::moveIf(Flag flag, Register to, Operand from) {
  encode({0x0f40 + static_cast<uint32_t>(flag)}, to, from);
}

void Assembler::round(Register to, Register from, bool isUp) {
  // Neither raises the flag for an inexact result.
  encode({0x0f3a0b, 4, 0x66}, to, from, 1, isUp ? 10 : 9);
}

void Assembler::call(Operand target) { encode({0xff, 4}, 2, target); }

void Assembler::callData(uint32_t offset) {
  bytes_.push_back(0xe8);
  append(0, 4);
  references_.push_back({point(), 0, static_cast<int32_t>(offset)});
}

void Assembler::jump(Register target) { encode({0xff, 4}, 4, target); }

void Assembler::trap() { bytes_.insert(bytes_.end(), {0x0f, 0x0b}); }

Label Assembler::newLabel() {
  labels_.emplace_back();
  return Label{static_cast<uint32_t>(labels_.size() - 1)};
}

void Assembler::place(Label label) { labels_[number(label)] = point(); }

Label Assembler::here() {
  const Label label = newLabel();
  place(label);
  return label;
}

void Assembler::jumpIf(Flag flag, Label target) {
  gaps_.push_back({point().bytes, number(target), flag, false, flag == Flag::Always ? 5U : 6U});
}

void Assembler::splice(uint32_t piece) { gaps_.push_back({point().bytes, piece, {}, true}); }

void Assembler::measureGaps(uint32_t start) {
  shifts_.assign(1, start);
  for (const Gap& gap : gaps_) {
    shifts_.push_back(shifts_.back() + gap.size);
  }
}

int32_t Assembler::distanceOf(size_t gap) const {
  return static_cast<int32_t>(offsetOf(labels_[gaps_[gap].target]) - gaps_[gap].at -
                              shifts_[gap + 1]);
}

void Assembler::finish(std::span<const Assembler> pieces, std::string& image) {
  const auto start = static_cast<uint32_t>(image.size());
  for (Gap& gap : gaps_) {
    gap.size = gap.isSplice ? static_cast<uint32_t>(pieces[gap.target].bytes_.size()) : gap.size;
  }
  // A jump that is short while all are long stays short.
  measureGaps(start);
  for (size_t i = 0; i < gaps_.size(); ++i) {
    if (!gaps_[i].isSplice && std::in_range<int8_t>(distanceOf(i))) {
      gaps_[i].size = kShortJump;
    }
  }
  measureGaps(start);

  const std::vector<uint8_t> fixed = std::exchange(bytes_, {});
  bytes_.reserve(fixed.size() + shifts_.back());
  uint32_t copied = 0;
  for (size_t i = 0; i < gaps_.size(); ++i) {
    const Gap& gap = gaps_[i];
    bytes_.insert(bytes_.end(), fixed.begin() + std::exchange(copied, gap.at),
                  fixed.begin() + gap.at);
    const auto code = static_cast<uint8_t>(gap.flag);
    if (gap.isSplice) {
      bytes_.insert(bytes_.end(), pieces[gap.target].bytes_.begin(),
                    pieces[gap.target].bytes_.end());
    } else if (gap.size == kShortJump) {
      bytes_.push_back(gap.flag == Flag::Always ? 0xeb : 0x70 + code);
      append(distanceOf(i), 1);
    } else {
      append(gap.flag == Flag::Always ? 0xe9 : 0x800f + (code << 8U), gap.size - 4);
      append(distanceOf(i), 4);
    }
  }
  bytes_.insert(bytes_.end(), fixed.begin() + copied, fixed.end());
  image.append(bytes_.begin(), bytes_.end());
  for (const DataReference& reference : references_) {
    const uint32_t end = offsetOf(reference.end);
    const int32_t distance = reference.offset - static_cast<int32_t>(end + reference.trailing);
    std::memcpy(&image[end - sizeof distance], &distance, sizeof distance);
  }
}

}  // namespace tierup::first_tier::x86

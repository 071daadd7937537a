// Encodes x86-64 instructions, and lays them out once the size of each jump is known.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "first_tier/label.h"
#include "first_tier/moves.h"

namespace tierup::first_tier::x86 {

// NOLINTBEGIN(readability-identifier-naming): the manual's names.
enum : Register { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15 };
enum : Register { xmm0 = 16, xmm15 = 31 };
// NOLINTEND(readability-identifier-naming)

constexpr bool isFloat(Register name) { return name >= xmm0; }
uint32_t dwarfNumberOf(Register name);

/// In the order of their codes, so each is beside its inverse.
enum class Flag : uint8_t {
  Overflow,
  NoOverflow,
  Below,
  NotBelow,
  Equal,
  NotEqual,
  BelowOrEqual,
  Above,
  Sign,
  NoSign,
  Parity,
  NoParity,
  Less,
  NotLess,
  LessOrEqual,
  Greater,
  Always,
};
constexpr Flag inverse(Flag flag) { return static_cast<Flag>(static_cast<unsigned>(flag) ^ 1U); }

/// The operand that may be memory.
struct Operand {
  enum class Kind : uint8_t {
    Register,
    Memory,  ///< At `base` plus `offset`.
    Data,    ///< At `offset` in the data that precedes the code.
  };

  Operand(Register name) : base(name) {}
  Operand(Kind how, Register from, int32_t bytes) : kind(how), base(from), offset(bytes) {}
  static Operand at(Register base, int64_t offset) {
    return {Kind::Memory, base, static_cast<int32_t>(offset)};
  }
  static Operand data(uint32_t offset) { return {Kind::Data, rbp, static_cast<int32_t>(offset)}; }

  Kind kind = Kind::Register;
  Register base;
  int32_t offset = 0;
};

/// An instruction's bytes up to its ModRM.
struct Encoding {
  /// One byte, two that start with 0f, or three.
  uint32_t opcode = 0;
  /// Of the operands, in bytes. 4 adds no prefix.
  uint8_t size = 8;
  uint8_t prefix = 0;
};

/// The numbers are those of the opcodes' group.
enum class Alu : uint8_t { Add = 0, Or = 1, And = 4, Sub = 5, Xor = 6, Compare = 7 };
enum class Shift : uint8_t { Left = 4, Right = 5, RightSigned = 7 };
enum class Wide : uint8_t { Multiply = 4, Divide = 6, DivideSigned = 7 };

namespace op {
inline constexpr Encoding kLoad{0x8b};
inline constexpr Encoding kLoad32{0x8b, 4};
inline constexpr Encoding kLoadSigned32{0x63};
inline constexpr Encoding kLoad16{0x0fb7, 4};
inline constexpr Encoding kLoadSigned16{0x0fbf};
inline constexpr Encoding kLoad8{0x0fb6, 4};
inline constexpr Encoding kLoadSigned8{0x0fbe};
inline constexpr Encoding kLoadAddress{0x8d};
inline constexpr Encoding kMultiply{0x0faf};
inline constexpr Encoding kScanBits{0x0fbc};
inline constexpr Encoding kTest{0x85};
inline constexpr Encoding kFloatAdd{0x0f58, 4, 0xf2};
inline constexpr Encoding kFloatMultiply{0x0f59, 4, 0xf2};
inline constexpr Encoding kFloatSubtract{0x0f5c, 4, 0xf2};
inline constexpr Encoding kFloatDivide{0x0f5e, 4, 0xf2};
inline constexpr Encoding kFloatRoot{0x0f51, 4, 0xf2};
inline constexpr Encoding kFloatAnd{0x0f54, 4};
inline constexpr Encoding kFloatXor{0x0f57, 4};
inline constexpr Encoding kFloatCompare{0x0f2e, 4, 0x66};
inline constexpr Encoding kIntToFloat{0x0f2a, 8, 0xf2};
inline constexpr Encoding kFloatToInt{0x0f2c, 8, 0xf2};
}  // namespace op

class Assembler {
 public:
  /// `name op= other`
  void emit(Encoding encoding, Register name, Operand other) { encode(encoding, name, other); }
  /// All 64 bits, from a register of either kind or from memory. It leaves the flags alone.
  void move(Register to, Operand from);
  /// To an integer register. It leaves the flags alone.
  void moveImmediate(Register to, int64_t bits);
  void store(uint8_t size, Operand to, Register from);
  void storeImmediate(uint8_t size, Operand to, int32_t bits);
  void alu(Alu kind, Register left, Operand right);
  void aluImmediate(Alu kind, uint8_t size, Operand left, int32_t right);
  void testImmediate(uint8_t size, Operand left, int32_t right);
  void multiplyImmediate(Register to, Operand left, int32_t right);
  void shift(Shift kind, Register name, uint8_t count);
  /// By cl.
  void shift(Shift kind, Register name);
  /// On rdx and rax.
  void wide(Wide kind, Operand other);
  void extendSignIntoRdx();
  /// The low byte of rax, rcx, rdx or rbx.
  void setIf(Flag flag, Register to);
  void moveIf(Flag flag, Register to, Operand from);
  void round(Register to, Register from, bool isUp);
  void push(Register name) { emitShort(0x50, name); }
  void pop(Register name) { emitShort(0x58, name); }
  void call(Operand target);
  /// Calls code in the data.
  void callData(uint32_t offset);
  void jump(Register target);
  void ret() { bytes_.push_back(0xc3); }
  void trap();

  Label newLabel();
  void place(Label label);
  Label here();
  void jumpIf(Flag flag, Label target);
  void jump(Label target) { jumpIf(Flag::Always, target); }
  /// Leaves room for one of the pieces that `finish` gets.
  void splice(uint32_t piece);

  /// The code so far, if it has no label, splice or data.
  [[nodiscard]] std::span<const uint8_t> bytes() const { return bytes_; }
  /// Appends the code to the data.
  void finish(std::span<const Assembler> pieces, std::string& image);
  /// In the image, once it is finished.
  [[nodiscard]] uint32_t offsetOf(Label label) const { return offsetOf(labels_[number(label)]); }

 private:
  /// A place in the code: after so many fixed bytes and so many gaps.
  struct Point {
    uint32_t bytes = 0;
    uint32_t gaps = 0;
  };
  /// A jump or a splice, whose size is not known yet.
  struct Gap {
    uint32_t at = 0;
    /// A label or a piece.
    uint32_t target = 0;
    Flag flag{};
    bool isSplice = false;
    uint32_t size = 0;
  };
  /// Four bytes that end at `end`, for a distance from `trailing` bytes later.
  struct DataReference {
    Point end;
    uint32_t trailing = 0;
    int32_t offset = 0;
  };

  static uint32_t number(Label label) { return static_cast<uint32_t>(label); }
  [[nodiscard]] Point point() const {
    return {static_cast<uint32_t>(bytes_.size()), static_cast<uint32_t>(gaps_.size())};
  }
  [[nodiscard]] uint32_t offsetOf(Point point) const { return point.bytes + shifts_[point.gaps]; }
  void encode(Encoding encoding, uint8_t field, Operand other, uint8_t immediateSize = 0,
              int32_t immediate = 0);
  void emitShort(uint8_t opcode, Register name);
  void append(uint64_t bits, size_t size);
  void measureGaps(uint32_t start);
  [[nodiscard]] int32_t distanceOf(size_t gap) const;

  std::vector<uint8_t> bytes_;
  std::vector<Point> labels_;
  std::vector<Gap> gaps_;
  std::vector<DataReference> references_;
  /// The code's start plus the sizes of the first so many gaps.
  std::vector<uint32_t> shifts_;
};

}  // namespace tierup::first_tier::x86

// Encodes AArch64 instructions, and fills in their distances once the code is laid out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "first_tier/label.h"
#include "first_tier/moves.h"
#include "proto/ops.h"

namespace tierup::first_tier::arm64 {

// NOLINTBEGIN(readability-identifier-naming): the manual's names.
/// An instruction takes 31 either for the stack pointer or for zero.
enum : Register { x0, x16 = 16, x17, x18, x19, x29 = 29, x30, sp, xzr = sp };
enum : Register { d0 = 32, d8 = 40, d16 = 48, d31 = 63 };
// NOLINTEND(readability-identifier-naming)

/// The assembler overwrites it to reach an offset that does not fit an instruction.
inline constexpr Register kAddressScratch = x30;

constexpr bool isFloat(Register name) { return name >= d0; }

/// In the order of their codes, so each is beside its inverse.
enum class Flag : uint8_t {
  Equal,
  NotEqual,
  NotBelow,
  Below,
  Sign,
  NoSign,
  Overflow,
  NoOverflow,
  Above,
  BelowOrEqual,
  NotLess,
  Less,
  Greater,
  LessOrEqual,
  Always,
};
constexpr Flag inverse(Flag flag) { return static_cast<Flag>(static_cast<unsigned>(flag) ^ 1U); }

/// An instruction with all its registers 0. Integers have 64 bits, unless the name says otherwise.
using Encoding = uint32_t;

namespace op {
// Each of these three groups also has a form with a constant.
inline constexpr Encoding kAdd = 0x8b000000;
inline constexpr Encoding kAddSettingFlags = 0xab000000;
inline constexpr Encoding kSubtract = 0xcb000000;
inline constexpr Encoding kSubtractSettingFlags = 0xeb000000;
inline constexpr Encoding kSubtract32SettingFlags = 0x6b000000;

inline constexpr Encoding kAnd = 0x8a000000;
inline constexpr Encoding kOr = 0xaa000000;
inline constexpr Encoding kXor = 0xca000000;
inline constexpr Encoding kAndSettingFlags = 0xea000000;

inline constexpr Encoding kShiftLeft = 0x9ac02000;
inline constexpr Encoding kShiftRight = 0x9ac02400;
inline constexpr Encoding kShiftRightSigned = 0x9ac02800;

/// Subtracts 64 copies of the second operand's sign bit.
inline constexpr Encoding kSubtractSignSettingFlags = 0xeb80fc00;
inline constexpr Encoding kMultiply = 0x9b007c00;
inline constexpr Encoding kMultiplyHigh = 0x9bc07c00;
inline constexpr Encoding kMultiplyHighSigned = 0x9b407c00;
inline constexpr Encoding kDivide = 0x9ac00800;
inline constexpr Encoding kDivideSigned = 0x9ac00c00;
inline constexpr Encoding kFloatMultiply = 0x1e600800;
inline constexpr Encoding kFloatDivide = 0x1e601800;
inline constexpr Encoding kFloatAdd = 0x1e602800;
inline constexpr Encoding kFloatSubtract = 0x1e603800;
/// It has no result.
inline constexpr Encoding kFloatCompare = 0x1e602000;

// With one operand
inline constexpr Encoding kReverseBits = 0xdac00000;
inline constexpr Encoding kLeadingZeros = 0xdac01000;
inline constexpr Encoding kFloatAbsolute = 0x1e60c000;
inline constexpr Encoding kFloatNegate = 0x1e614000;
inline constexpr Encoding kFloatRoot = 0x1e61c000;
inline constexpr Encoding kFloatCeil = 0x1e64c000;
inline constexpr Encoding kFloatFloor = 0x1e654000;
inline constexpr Encoding kIntToFloat = 0x9e620000;
inline constexpr Encoding kFloatToIntSaturating = 0x9e780000;
}  // namespace op

/// The same op with a constant as its second operand, if one instruction can hold that.
std::optional<Encoding> withConstant(Encoding encoding, int64_t constant);

class Assembler {
 public:
  void emit(Encoding encoding, Register to, Register left, Register right = 0);
  /// All 64 bits, between registers of either kind. These two leave the flags alone.
  void move(Register to, Register from);
  void moveImmediate(Register to, int64_t bits);
  /// `to = from + bytes`, where either may be the stack pointer. They are below 4096, or a multiple
  /// of it.
  void addToPointer(Register to, Register from, int32_t bytes);
  void select(Flag flag, Register to, Register yes, Register no);
  void setIf(Flag flag, Register to);

  void load(Width width, Register to, Register base, int64_t offset);
  void store(Width width, Register from, Register base, int64_t offset);
  /// These take an offset in the data that precedes the code.
  void loadData(Register to, uint32_t offset);
  void addressOfData(Register to, uint32_t offset);
  void callData(uint32_t offset);
  /// 16 bytes, for one register or for two of a kind. The first is the lower.
  void push(Register first, std::optional<Register> second);
  void pop(Register first, std::optional<Register> second);

  void call(Register target) { emit(0xd63f0000, 0, target); }
  void jump(Register target) { emit(0xd61f0000, 0, target); }
  void ret() { emit(0xd65f0000, 0, x30); }
  void trap() { words_.push_back(0xd4200020); }

  Label newLabel();
  void place(Label label) { labels_[static_cast<uint32_t>(label)] = size(); }
  Label here();
  void jumpIf(Flag flag, Label target);
  void jump(Label target) { jumpIf(Flag::Always, target); }

  /// In bytes.
  [[nodiscard]] uint32_t size() const { return words_.size() * sizeof(uint32_t); }
  /// Appends the code to an image that starts with the data. Throws if a distance is too long.
  void finish(std::string& image);
  /// In the image, once it is finished.
  [[nodiscard]] uint32_t offsetOf(Label label) const {
    return start_ + labels_[static_cast<uint32_t>(label)];
  }

 private:
  /// An instruction that lacks its distance to a label, or to an offset in the data.
  struct Reference {
    uint32_t word;
    uint32_t target;
    bool isToData;
    /// Whether the distance has 26 bits, rather than 19.
    bool isLong;
  };

  void refer(Encoding encoding, uint32_t target, bool isToData, bool isLong);
  void access(Encoding encoding, uint32_t size, Register name, Register base, int64_t offset);

  std::vector<uint32_t> words_;
  std::vector<uint32_t> labels_;
  std::vector<Reference> references_;
  uint32_t start_ = 0;
};

}  // namespace tierup::first_tier::arm64

// The op table of ops.def as C++ data, shared by the SDK and the compiler.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tierup {

/// How a result is held in machine registers. The numbers are those of tierup.proto.
enum class Rep : uint8_t { None, Int, Float, Bool, Value };

/// What a load or store moves. Narrow loads extend to 64 bits.
enum class Width : uint8_t { U8, I8, U16, I16, U32, I32, I64, F64, Value };

/// Why native code left. Speculation and Unseen exits call for a new profile when they get hot.
enum class ExitKind : uint8_t {
  Speculation,  ///< A guard on what the profile showed failed.
  Interrupt,    ///< The VM has work to do: a collection, a hook, a larger stack.
  Unseen,       ///< Control reached code that has no translation.
  Boundary,     ///< Control reached translated code that the region left out.
  Hot,          ///< First-tier code has used up its count. No translation may name this kind.
};

/// What an inlined call does with another number of results than it takes. Any other is an exit.
enum class ResultRule : uint8_t {
  Adjust,  ///< Drops those that are too many, and pads.
  Exact,
  AtMost,  ///< Only pads.
};

constexpr bool allowsResults(ResultRule rule, size_t given, size_t taken) {
  return rule == ResultRule::Adjust || given == taken ||
         (rule == ResultRule::AtMost && given < taken);
}

/// An inlined frame's word after an `inline_tail`.
constexpr int64_t wordAfterTail(int64_t word, int64_t given) { return (word & UINT32_MAX) | given; }

constexpr Rep repOf(Width width) {
  if (width == Width::Value) {
    return Rep::Value;
  }
  return width == Width::F64 ? Rep::Float : Rep::Int;
}

enum class Opcode : uint8_t {
#define TIERUP_OP(name, ...) name,
#include "proto/ops.def"
#undef TIERUP_OP
};

namespace op_flags {
inline constexpr unsigned BODY = 1U << 0U;
inline constexpr unsigned HIR = 1U << 1U;
inline constexpr unsigned PURE = 1U << 2U;
inline constexpr unsigned EXITS = 1U << 3U;
inline constexpr unsigned ENDS = 1U << 4U;
inline constexpr unsigned FRAMED = 1U << 5U;
}  // namespace op_flags

/// The names that ops give their immediates.
enum class ImmediateName : uint8_t {
#define TIERUP_IMMEDIATE(name, ...) name,
#define TIERUP_OP(...)
#include "proto/ops.def"
#undef TIERUP_OP
#undef TIERUP_IMMEDIATE
};

struct ImmediateInfo {
  std::string_view name;
  char kind;
};

inline constexpr auto kImmediateTable = std::to_array<ImmediateInfo>({
#define TIERUP_IMMEDIATE(name, kind, ...) {#name, kind},
#define TIERUP_OP(...)
#include "proto/ops.def"
#undef TIERUP_OP
#undef TIERUP_IMMEDIATE
});

/// An op's immediates, from the names in its row.
class ImmediateList {
 public:
  static constexpr size_t kAbsent = UINT8_MAX;

  /// A name that ops.def does not declare is a compile error.
  constexpr explicit ImmediateList(std::string_view names) {
    positions_.fill(kAbsent);
    for (; !names.empty(); ++size_) {
      const std::string_view name = names.substr(0, names.find(' '));
      names.remove_prefix(std::min(name.size() + 1, names.size()));
      size_t row = 0;
      while (kImmediateTable.at(row).name != name) {
        ++row;
      }
      positions_[row] = size_;
      if (kImmediateTable[row].kind != '-') {
        kinds_[kindCount_++] = kImmediateTable[row].kind;
      }
    }
  }

  /// With those that only HIR keeps.
  [[nodiscard]] constexpr size_t size() const { return size_; }
  [[nodiscard]] constexpr std::string_view kinds() const { return {kinds_.data(), kindCount_}; }
  [[nodiscard]] constexpr size_t positionOf(ImmediateName name) const {
    return positions_[static_cast<size_t>(name)];
  }

 private:
  std::array<uint8_t, kImmediateTable.size()> positions_{};
  std::array<char, kImmediateTable.size()> kinds_{};
  uint8_t size_ = 0;
  uint8_t kindCount_ = 0;
};

inline constexpr auto kImmediateLists = std::to_array<ImmediateList>({
#define TIERUP_OP(name, text, immediates, ...) ImmediateList(immediates),
#include "proto/ops.def"
#undef TIERUP_OP
});

constexpr const ImmediateList& immediatesOf(Opcode opcode) {
  return kImmediateLists[static_cast<size_t>(opcode)];
}

/// One row of ops.def, which explains the letters.
struct OpInfo {
  std::string_view text;
  /// The kind of each.
  std::string_view immediates;
  std::string_view operands;
  char result;
  unsigned flags;
  std::string_view documentation;

  [[nodiscard]] constexpr bool has(unsigned flag) const { return (flags & flag) != 0; }
  [[nodiscard]] constexpr bool isVariadic() const {
    return operands.ends_with('*') || operands.ends_with('+');
  }
};

inline constexpr auto kOpTable = [] {
  using namespace op_flags;
  return std::to_array<OpInfo>({
#define TIERUP_OP(name, text, immediates, ...) \
  {text, immediatesOf(Opcode::name).kinds(), __VA_ARGS__},
#include "proto/ops.def"
#undef TIERUP_OP
  });
}();

constexpr const OpInfo& info(Opcode opcode) { return kOpTable[static_cast<size_t>(opcode)]; }

}  // namespace tierup

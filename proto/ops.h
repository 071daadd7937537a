// The op table of ops.def as C++ data, shared by the SDK and the compiler.
#pragma once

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
};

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

/// One row of ops.def, which explains the letters.
struct OpInfo {
  std::string_view text;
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
#define TIERUP_OP(name, ...) {__VA_ARGS__},
#include "proto/ops.def"
#undef TIERUP_OP
  });
}();

constexpr const OpInfo& info(Opcode opcode) { return kOpTable[static_cast<size_t>(opcode)]; }

}  // namespace tierup

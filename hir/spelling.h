// The words that the printer and the parser share.
#pragma once

#include <array>
#include <string_view>

namespace tierup::hir {

/// Each is indexed by its enum.
inline constexpr auto kRepWords =
    std::to_array<std::string_view>({"none", "int", "float", "bool", "value"});
inline constexpr auto kWidthWords = std::to_array<std::string_view>(
    {"u8", "i8", "u16", "i16", "u32", "i32", "i64", "f64", "value"});
inline constexpr auto kExitKindWords =
    std::to_array<std::string_view>({"speculation", "interrupt", "unseen", "boundary"});

}  // namespace tierup::hir

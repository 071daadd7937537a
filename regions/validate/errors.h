// Throwing InvalidInput. A check names its own field, and each caller puts its path in front.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string_view>
#include <utility>

#include "regions/invalid_input.h"

namespace tierup {

template <typename... Args>
void require(bool holds, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!holds) [[unlikely]] {
    throw InvalidInput(fmt::format(format, args...));
  }
}

inline void requireAtMost(std::string_view field, size_t size, size_t limit) {
  if (size > limit) [[unlikely]] {
    throw InvalidInput(fmt::format("{}: {} is more than the limit of {}", field, size, limit),
                       true);
  }
}

/// Runs `check` on a field.
template <typename Check>
auto within(std::string_view field, Check check) {
  try {
    return check();
  } catch (const InvalidInput& error) {
    throw InvalidInput(fmt::format("{}.{}", field, error.what()), error.isLimit);
  }
}

/// Runs `check(item, position)` on each item of a repeated field.
template <typename Items, typename Check>
void withinEach(std::string_view field, Items& items, Check check) {
  size_t position = 0;
  try {
    for (auto& item : items) {
      check(item, position);
      ++position;
    }
  } catch (const InvalidInput& error) {
    throw InvalidInput(fmt::format("{}[{}].{}", field, position, error.what()), error.isLimit);
  }
}

}  // namespace tierup

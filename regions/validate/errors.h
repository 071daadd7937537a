// Throwing InvalidInput. A check names its own field, and each caller puts its path in front.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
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

/// A name as part of a path. It may not have been checked yet.
inline std::string quoteName(std::string_view name) {
  constexpr size_t kLongest = 80;
  return fmt::format("{:?}", name.substr(0, kLongest));
}

/// What a VM's author knows an item by, which its position is not. Empty if there is nothing.
struct NameOfItem {
  template <typename Item>
  std::string operator()(const Item& item) const {
    if constexpr (requires { item.name(); }) {
      return quoteName(item.name());
    } else if constexpr (requires { item.name; }) {
      return quoteName(item.name);
    } else {
      return {};
    }
  }
};

/// Runs `check(item, position)` on each item of a repeated field.
template <typename Items, typename Check, typename Describe = NameOfItem>
void withinEach(std::string_view field, Items& items, Check check, Describe describe = {}) {
  size_t position = 0;
  for (auto& item : items) {
    try {
      check(item, position);
    } catch (const InvalidInput& error) {
      const std::string known = describe(item);
      throw InvalidInput(fmt::format("{}[{}]{}.{}", field, position,
                                     known.empty() ? "" : " (" + known + ")", error.what()),
                         error.isLimit);
    }
    ++position;
  }
}

}  // namespace tierup

// A pattern, compiled to tables of characters. It matches what Lua's matcher does.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "clients/lua/library/search.h"

namespace tierup::lua {

class Pattern {
 public:
  /// Lua's length for a position capture.
  static constexpr ptrdiff_t kIsPosition = -2;

  /// Nothing for a pattern that could raise an error, or is very long.
  static std::optional<Pattern> compile(const tierup_search& search);

  void search(tierup_search& search) const;
  [[nodiscard]] int captures() const { return captures_; }
  [[nodiscard]] size_t bytes() const { return items_.capacity() * sizeof(Item); }

 private:
  enum class Kind : uint8_t {
    One,
    Optional,
    Longest,
    /// Longest, where giving a character back could not help.
    All,
    Shortest,
    Open,
    Close,
    Position,
    Balance,
    Frontier,
    Repeat,
    AtEnd,
    Done,
  };
  /// The bits of an item's table.
  static constexpr uint8_t kInClass = 1;
  static constexpr uint8_t kMayStart = 2;

  struct Item {
    Kind kind;
    uint8_t capture = 0;
    char opener = 0;
    char closer = 0;
    /// By character: whether the item's class has it, and whether the pattern from here on might
    /// match a text that starts with it.
    std::array<uint8_t, 256> table{};

    [[nodiscard]] bool has(char character, uint8_t bit = kInClass) const {
      return (table[static_cast<uint8_t>(character)] & bit) != 0;
    }
  };

  class Parser;
  void findStarts();
  static const char* match(const tierup_search& search, const Item* item, const char* at);
  static const char* matchRepetition(const tierup_search& search, const Item* item, const char* at);

  std::vector<Item> items_;
  int captures_ = 0;
};

}  // namespace tierup::lua

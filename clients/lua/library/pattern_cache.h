// A state's compiled patterns.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "clients/lua/library/pattern.h"

namespace tierup::lua {

class PatternCache {
 public:
  /// Null until the pattern has been used often, and if it cannot be compiled.
  const Pattern* find(tierup_search& search);

 private:
  struct Entry {
    std::string text;
    /// What a class means depends on the locale.
    const void* locale = nullptr;
    /// The places in subjects at which Lua has tried it.
    unsigned tries = 0;
    bool wasCompiled = false;
    /// Hits raise it and misses lower it, so two patterns that share an entry do not take turns.
    int credit = 0;
    std::optional<Pattern> pattern;
  };

  [[gnu::noinline]] void compile(Entry& entry, const tierup_search& search);

  static constexpr int kLogEntries = 9;
  std::array<std::unique_ptr<Entry>, 1U << kLogEntries> entries_;
  size_t compiledBytes_ = 0;
};

}  // namespace tierup::lua

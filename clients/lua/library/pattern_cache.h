// A state's compiled patterns.
#pragma once

#include <array>
#include <cctype>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "clients/lua/library/pattern.h"
#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

class PatternCache {
 public:
  /// Null until the pattern has been used often, and if it cannot be compiled.
  const Pattern* find(tierup_search& search);
  /// One that is compiled already, for a text after any anchor. Quick for one that was just used.
  const Pattern* findCompiled(const TString* text, bool isAnchored) {
    const Recent& recent = recent_[slotOf(text)];
    return recent.text == text && recent.locale == *__ctype_b_loc() ? recent.pattern
                                                                    : recall(text, isAnchored);
  }
  /// Before the collector frees any string.
  void forgetStrings() {
    if (std::exchange(hasRecent_, false)) {
      recent_ = {};
    }
  }

 private:
  struct Recent {
    const TString* text = nullptr;
    const void* locale = nullptr;
    const Pattern* pattern = nullptr;
  };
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
  const Pattern* recall(const TString* text, bool isAnchored);
  std::unique_ptr<Entry>& entryFor(std::string_view text);
  static size_t slotOf(const TString* text) {
    return reinterpret_cast<uintptr_t>(text) / TIERUP_GRAIN % kRecent;
  }

  static constexpr size_t kRecent = 128;
  static constexpr int kLogEntries = 9;
  std::array<std::unique_ptr<Entry>, 1U << kLogEntries> entries_;
  size_t compiledBytes_ = 0;
  std::array<Recent, kRecent> recent_;
  bool hasRecent_ = false;
};

}  // namespace tierup::lua

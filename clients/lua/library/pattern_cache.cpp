#include "clients/lua/library/pattern_cache.h"

#include <algorithm>

#include "clients/lua/library/text.h"
#include "clients/lua/memory/ledger.h"
#include "clients/sdk/tierup.h"

namespace tierup::lua {
namespace {

/// Compiling costs about as much as Lua's tries at 300 places, which a pattern that is then dropped
/// must not notice.
constexpr unsigned kTriesBeforeCompiling = 3'000;
constexpr unsigned kTriesInEagerMode = 200;
constexpr int kMostCredit = 64;
constexpr size_t kLongestPattern = 256;
constexpr size_t kMostCompiledBytes = size_t{512} << 10U;

}  // namespace

void PatternCache::compile(Entry& entry, const tierup_search& search) {
  if (compiledBytes_ < kMostCompiledBytes && ledger::hasRoomFor(0)) {
    entry.pattern = Pattern::compile(search);
    compiledBytes_ += entry.pattern ? entry.pattern->bytes() : 0;
    entry.wasCompiled = true;
  } else {
    entry.tries = 0;
  }
}

std::unique_ptr<PatternCache::Entry>& PatternCache::entryFor(std::string_view text) {
  constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;
  return entries_[reinterpret_cast<uintptr_t>(text.data()) * kSpread >> (64 - kLogEntries)];
}

const Pattern* PatternCache::recall(const TString* text, bool isAnchored) {
  const std::string_view rest = textOf(text).substr(isAnchored ? 1 : 0);
  Entry* entry = entryFor(rest).get();
  if (entry == nullptr || !entry->pattern || entry->text != rest ||
      entry->locale != *__ctype_b_loc()) {
    return nullptr;
  }
  entry->credit = kMostCredit;
  recent_[slotOf(text)] = {text, entry->locale, &*entry->pattern};
  hasRecent_ = true;
  return &*entry->pattern;
}

const Pattern* PatternCache::find(tierup_search& search) {
  const std::string_view text(search.pattern, search.pattern_end);
  if (text.size() > kLongestPattern) {
    return nullptr;
  }
  auto& entry = entryFor(text);
  const void* locale = *__ctype_b_loc();
  if (entry == nullptr || entry->text != text || entry->locale != locale) {
    if (entry == nullptr || --entry->credit < 0) {
      compiledBytes_ -= entry != nullptr && entry->pattern ? entry->pattern->bytes() : 0;
      if (entry != nullptr && entry->pattern) {
        forgetStrings();
      }
      entry = nullptr;
      entry = std::make_unique<Entry>(Entry{std::string(text), locale});
    }
    return nullptr;
  }
  entry->credit = std::min(entry->credit + 1, kMostCredit);
  if (!entry->wasCompiled) {
    search.tries = &entry->tries;
    if (entry->tries >= (tierup_is_eager() ? kTriesInEagerMode : kTriesBeforeCompiling)) {
      compile(*entry, search);
    }
  }
  return entry->pattern ? &*entry->pattern : nullptr;
}

}  // namespace tierup::lua

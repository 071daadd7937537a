#include "clients/lua/library/pattern_cache.h"

#include <algorithm>
#include <cctype>

#include "clients/lua/memory/ledger.h"

namespace tierup::lua {
namespace {

/// Lua tries one place in the subject with each use. Compiling costs about this many.
constexpr uint32_t kUsesBeforeCompiling = 200;
constexpr int kMostCredit = 64;
constexpr size_t kLongestPattern = 256;
constexpr size_t kMostCompiledBytes = size_t{512} << 10U;

}  // namespace

void PatternCache::compile(Entry& entry, const tierup_search& search) {
  if (compiledBytes_ < kMostCompiledBytes && ledger::hasRoomFor(0)) {
    entry.pattern = Pattern::compile(search);
    compiledBytes_ += entry.pattern ? entry.pattern->bytes() : 0;
  } else {
    entry.uses = 0;
  }
}

const Pattern* PatternCache::find(const tierup_search& search) {
  const std::string_view text(search.pattern, search.pattern_end);
  if (text.size() > kLongestPattern) {
    return nullptr;
  }
  constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;
  auto& entry = entries_[reinterpret_cast<uintptr_t>(text.data()) * kSpread >> (64 - kLogEntries)];
  const void* locale = *__ctype_b_loc();
  if (entry == nullptr || entry->text != text || entry->locale != locale) {
    if (entry == nullptr || --entry->credit < 0) {
      compiledBytes_ -= entry != nullptr && entry->pattern ? entry->pattern->bytes() : 0;
      entry = nullptr;
      entry = std::make_unique<Entry>(Entry{std::string(text), locale});
    }
    return nullptr;
  }
  entry->credit = std::min(entry->credit + 1, kMostCredit);
  if (entry->uses < kUsesBeforeCompiling) {
    if (++entry->uses == kUsesBeforeCompiling) {
      compile(*entry, search);
    }
  }
  return entry->pattern ? &*entry->pattern : nullptr;
}

}  // namespace tierup::lua

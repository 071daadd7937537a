#include "clients/lua/runtime/searches.h"

#include <algorithm>
#include <array>
#include <span>

#include "clients/lua/library/pattern_cache.h"
#include "clients/lua/library/text.h"
#include "clients/lua/runtime/strings.h"
#include "clients/lua/runtime/workspace.h"
#include "clients/lua/vm/types.h"

namespace tierup::lua {
namespace {

using Capture = tierup_search::tierup_capture;

constexpr int kMostCaptures = tierup_jit::kMostOperands - 2;

/// A compiled pattern's search of a subject.
class Matching {
 public:
  /// False if the pattern is not compiled, or has too many captures for the results.
  bool run(lua_State* L, const TString* subject, const TString* text, size_t start) {
    const bool isAnchored = *getstr(text) == '^';
    const Pattern* pattern = G(L)->jit->patternCache->findCompiled(text, isAnchored);
    if (pattern == nullptr || pattern->captures() > kMostCaptures) {
      return false;
    }
    state.subject = getstr(subject);
    state.subject_end = state.subject + tsslen(subject);
    state.position = state.subject + start;
    state.is_anchored = isAnchored ? 1 : 0;
    state.captures = captures.data();
    pattern->search(state);
    return true;
  }

  tierup_search state;
  std::array<Capture, kMostCaptures> captures;
};

class Results {
 public:
  Results(lua_State* thread, TString* subject)
      : L_(thread), subject_(subject), values_(G(thread)->jit->operands) {}

  void addInteger(int64_t integer) { setivalue(&values_[count_++], integer); }
  /// False if memory is short.
  bool addCapture(Capture capture) {
    const int64_t start = capture.start - getstr(subject_);
    if (capture.length == Pattern::kIsPosition) {
      addInteger(start + 1);
      return true;
    }
    TString* string = partOf(L_, subject_, start, start + capture.length);
    if (string != nullptr) {
      setsvalue(L_, &values_[count_], string);
      ++count_;
    }
    return string != nullptr;
  }
  /// With no value, the search has failed, and gives one nil.
  int64_t finish(int64_t wanted) {
    for (int64_t n = count_; n == 0 || n < wanted; ++n) {
      setnilvalue(&values_[n]);
    }
    return std::max<int64_t>(count_, 1);
  }

 private:
  lua_State* L_;
  TString* subject_;
  std::span<TValue> values_;
  int64_t count_ = 0;
};

}  // namespace

int64_t search(lua_State* L, TString* subject, TString* pattern, int64_t start, int64_t kind,
               int64_t wanted) {
  const auto length = static_cast<int64_t>(tsslen(subject));
  const int64_t first =
      start > 0 ? start - 1 : (start == 0 || start < -length ? 0 : length + start);
  const auto how = static_cast<Search>(kind);
  Results results(L, subject);
  if (first > length) {
    return results.finish(wanted);
  }
  if (how == Search::FindPlainly ||
      (how == Search::Find && tierup_lacks_specials(getstr(pattern), tsslen(pattern)) != 0)) {
    if (const size_t at = textOf(subject).find(textOf(pattern), first);
        at != std::string_view::npos) {
      results.addInteger(static_cast<int64_t>(at + 1));
      results.addInteger(static_cast<int64_t>(at + tsslen(pattern)));
    }
    return results.finish(wanted);
  }
  Matching matching;  // NOLINT(*-member-init)
  const tierup_search& found = matching.state;
  if (!matching.run(L, subject, pattern, first)) {
    return 0;
  }
  if (found.match_end == nullptr) {
    return results.finish(wanted);
  }
  if (how == Search::Find) {
    results.addInteger(found.position - found.subject + 1);
    results.addInteger(found.match_end - found.subject);
  } else if (found.capture_count == 0 &&
             !results.addCapture({found.position, found.match_end - found.position})) {
    return 0;
  }
  for (const Capture& capture : std::span(matching.captures).first(found.capture_count)) {
    if (!results.addCapture(capture)) {
      return 0;
    }
  }
  return results.finish(wanted);
}

bool lacksMatch(lua_State* L, TString* subject, TString* pattern) {
  // If there is a match, the real function looks for it again.
  constexpr size_t kLongestSubject = 128;
  Matching matching;  // NOLINT(*-member-init)
  return tsslen(subject) <= kLongestSubject && matching.run(L, subject, pattern, 0) &&
         matching.state.match_end == nullptr;
}

}  // namespace tierup::lua

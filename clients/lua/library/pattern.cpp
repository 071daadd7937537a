#include "clients/lua/library/pattern.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <string_view>

namespace tierup::lua {
namespace {

/// Below the depth at which Lua says "pattern too complex", and its limit on captures.
constexpr size_t kMostItems = 60;
constexpr int kMostCaptures = 30;

const char* skipBalanced(const char* at, const char* end, char opener, char closer) {
  if (at == end || *at != opener) {
    return nullptr;
  }
  for (size_t depth = 1; ++at < end;) {
    if (*at == closer && --depth == 0) {
      return at + 1;
    }
    depth += *at != closer && *at == opener ? 1 : 0;
  }
  return nullptr;
}

}  // namespace

class Pattern::Parser {
 public:
  explicit Parser(const tierup_search& search)
      : search_(search), rest_(search.pattern, search.pattern_end) {}

  std::optional<Pattern> run() {
    while (!rest_.empty()) {
      if (!parseItem() || items().size() > kMostItems || pattern_.captures_ > kMostCaptures) {
        return std::nullopt;
      }
    }
    items().push_back({Kind::Done});
    return open_.empty() ? std::optional(std::move(pattern_)) : std::nullopt;
  }

 private:
  std::vector<Item>& items() { return pattern_.items_; }

  bool take(std::string_view text) {
    const bool isNext = rest_.starts_with(text);
    rest_.remove_prefix(isNext ? text.size() : 0);
    return isNext;
  }

  /// More than what is left, if the class is malformed.
  [[nodiscard]] size_t classLength() const {
    if (rest_[0] != '[') {
      return rest_[0] == '%' ? 2 : 1;
    }
    // The first character of a set never closes it.
    const size_t first = rest_.starts_with("[^") ? 2 : 1;
    size_t at = first;
    while (at < rest_.size() && (at == first || rest_[at] != ']')) {
      at += rest_[at] == '%' ? 2 : 1;
    }
    return at + 1;
  }

  bool parseClass(Kind kind) {
    const size_t length = classLength();
    if (length > rest_.size()) {
      return false;
    }
    Item& item = items().emplace_back(Item{kind});
    for (size_t code = 0; code < item.table.size(); ++code) {
      const bool has =
          search_.has(rest_.begin(), rest_.begin() + length, static_cast<char>(code)) != 0;
      item.table[code] = has ? kInClass : 0;
    }
    rest_.remove_prefix(length);
    return true;
  }

  void parseSuffix() {
    if (take("+")) {
      const Item first = items().back();
      items().push_back(first);
      items().back().kind = Kind::Longest;
    } else if (take("*")) {
      items().back().kind = Kind::Longest;
    } else if (take("-")) {
      items().back().kind = Kind::Shortest;
    } else if (take("?")) {
      items().back().kind = Kind::Optional;
    }
  }

  bool parseItem() {
    if (take("()")) {
      items().push_back({Kind::Position, static_cast<uint8_t>(pattern_.captures_++)});
    } else if (take("(")) {
      open_.push_back(pattern_.captures_++);
      items().push_back({Kind::Open, open_.back()});
    } else if (take(")")) {
      if (open_.empty()) {
        return false;
      }
      items().push_back({Kind::Close, open_.back()});
      open_.pop_back();
    } else if (rest_ == "$") {
      take("$");
      items().push_back({Kind::AtEnd});
    } else if (take("%b")) {
      // Lua would take the zero after the subject for an opener.
      if (rest_.size() < 2 || rest_[0] == '\0') {
        return false;
      }
      items().push_back({Kind::Balance, 0, rest_[0], rest_[1]});
      rest_.remove_prefix(2);
    } else if (take("%f")) {
      return rest_.starts_with('[') && parseClass(Kind::Frontier);
    } else if (rest_.size() > 1 && rest_[0] == '%' && rest_[1] >= '0' && rest_[1] <= '9') {
      const auto capture = static_cast<uint8_t>(rest_[1] - '1');
      rest_.remove_prefix(2);
      items().push_back({Kind::Repeat, capture});
      return std::ranges::any_of(items(), [&](const Item& item) {
        return item.kind == Kind::Close && item.capture == capture;
      });
    } else if (parseClass(Kind::One)) {
      parseSuffix();
    } else {
      return false;
    }
    return true;
  }

  const tierup_search& search_;
  std::string_view rest_;
  Pattern pattern_;
  std::vector<uint8_t> open_;
};

std::optional<Pattern> Pattern::compile(const tierup_search& search) {
  std::optional<Pattern> pattern = Parser(search).run();
  if (pattern) {
    pattern->findStarts();
  }
  return pattern;
}

void Pattern::findStarts() {
  bool restCannotFail = true;
  for (Item& item : std::views::reverse(items_)) {
    bool overlapsRest = false;
    for (size_t code = 0; code < item.table.size(); ++code) {
      const auto character = static_cast<char>(code);
      const bool rest = item.kind == Kind::Done || (&item)[1].has(character, kMayStart);
      const bool own = item.has(character);
      overlapsRest = overlapsRest || (own && rest);
      bool mayStart = own || rest;
      if (item.kind == Kind::One || item.kind == Kind::AtEnd) {
        mayStart = own;
      } else if (item.kind == Kind::Frontier) {
        mayStart = own && rest;
      } else if (item.kind == Kind::Balance || item.kind == Kind::Repeat) {
        mayStart = item.kind == Kind::Repeat || character == item.opener;
      }
      item.table[code] |= mayStart ? kMayStart : 0;
    }
    if (item.kind == Kind::Longest && (restCannotFail || !overlapsRest)) {
      item.kind = Kind::All;
    }
    restCannotFail = restCannotFail && item.kind != Kind::One &&
                     (item.kind < Kind::Balance || item.kind == Kind::Done);
  }
}

const char* Pattern::matchRepetition(const tierup_search& search, const Item* item,
                                     const char* at) {
  const char* const end = search.subject_end;
  const auto matchRest = [&](const char* from) {
    return from == end || item[1].has(*from, kMayStart) ? match(search, item + 1, from) : nullptr;
  };
  if (item->kind == Kind::Shortest) {
    for (;; ++at) {
      const char* found = matchRest(at);
      if (found != nullptr || at == end || !item->has(*at)) {
        return found;
      }
    }
  }
  const char* last = at;
  while (last != end && item->has(*last)) {
    ++last;
  }
  for (;; --last) {
    const char* found = matchRest(last);
    if (found != nullptr || last == at) {
      return found;
    }
  }
}

// A capture's number is fixed, and every path sets it, so a failed path has nothing to undo.
const char* Pattern::match(const tierup_search& search, const Item* item, const char* at) {
  const char* const end = search.subject_end;
  for (; at != nullptr; ++item) {
    auto& capture = search.captures[item->capture];
    switch (item->kind) {
      case Kind::One:
        at = at != end && item->has(*at) ? at + 1 : nullptr;
        break;
      case Kind::Optional:
        if (const char* found =
                at != end && item->has(*at) ? match(search, item + 1, at + 1) : nullptr) {
          return found;
        }
        break;
      case Kind::All:
        while (at != end && item->has(*at)) {
          ++at;
        }
        break;
      case Kind::Longest:
      case Kind::Shortest:
        return matchRepetition(search, item, at);
      case Kind::Open:
      case Kind::Position:
        capture = {at, kIsPosition};
        break;
      case Kind::Close:
        capture.length = at - capture.start;
        break;
      case Kind::Balance:
        at = skipBalanced(at, end, item->opener, item->closer);
        break;
      case Kind::Frontier:
        at = !item->has(at == search.subject ? '\0' : at[-1]) && item->has(*at) ? at : nullptr;
        break;
      case Kind::Repeat:
        at = std::string_view(at, end).starts_with(
                 {capture.start, static_cast<size_t>(capture.length)})
                 ? at + capture.length
                 : nullptr;
        break;
      case Kind::AtEnd:
        return at == end ? at : nullptr;
      case Kind::Done:
        return at;
    }
  }
  return nullptr;
}

void Pattern::search(tierup_search& search) const {
  const char* const end = search.is_anchored != 0 ? search.position : search.subject_end;
  const Item* first = items_.data();
  search.capture_count = captures_;
  for (const char* at = search.position;; ++at) {
    while (at != end && !first->has(*at, kMayStart)) {
      ++at;
    }
    search.match_end = match(search, first, at);
    if (search.match_end != nullptr || at == end) {
      search.position = at;
      return;
    }
  }
}

}  // namespace tierup::lua

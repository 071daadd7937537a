#include "server/tool/explain/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace tierup::server::explain {

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    // fmt would escape these two as well.
    const size_t end = std::min(text.find_first_of("\"\\"), text.size());
    // fmt 9 skips the bytes after an invalid one, so it gets one character at a time.
    for (size_t start = 0, next = 0; start < end; start = next) {
      for (next = start + 1; next < end && (text[next] & 0xc0) == 0x80 && text[start] < 0;) {
        ++next;
      }
      if (text[start] >= ' ' && text[start] <= '~') {
        result += text[start];
      } else {
        const std::string quoted = fmt::format("{:?}", text.substr(start, next - start));
        result.append(quoted, 1, quoted.size() - 2);
      }
    }
    result += text.substr(end, 1);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result;
}

std::string shortened(std::string text, size_t length) {
  if (text.size() <= length) {
    return text;
  }
  std::string start = fmt::format("{:.{}}", text, length);
  return start.size() == text.size() ? start : start + "...";
}

std::string sentence(std::string text) {
  if (text.starts_with("the ") || text.starts_with("a ") || text.starts_with("an ")) {
    text[0] = static_cast<char>(std::toupper(text[0]));
  }
  return text.ends_with('.') ? text : text + '.';
}

std::string number(uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", number(count), noun, count == 1 ? "" : "s");
}

std::string percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share, share > 0 && share < 0.0095 ? 1 : 0);
}

std::string listed(const std::vector<std::string>& items) {
  return items.size() < 2
             ? fmt::to_string(fmt::join(items, ""))
             : fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "),
                           items.back());
}

void addList(std::vector<std::string>& sentences, std::string_view lead, const std::string& list) {
  if (!list.empty()) {
    sentences.push_back(fmt::format("{} {}.", lead, list));
  }
}

}  // namespace tierup::server::explain

// Text for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tierup::server::explain {

/// Valid UTF-8 in which whatever is not visible is an escape, such as \x1b. All of a recording's
/// text passes through here as it is read.
std::string printable(std::string_view text);
/// At most this many characters of valid UTF-8, with "..." in place of the rest.
std::string shortened(std::string text, size_t length);
/// With a capital letter if it starts with an article, and with a full stop.
std::string sentence(std::string text);

/// "1,234"
std::string number(uint64_t count);
/// "1 exit", "1,234 exits"
std::string counted(uint64_t count, std::string_view noun);
/// "12%", "0.4%"
std::string percent(double share);
/// "a, b and c"
std::string listed(const std::vector<std::string>& items);
/// Adds the sentence "LEAD LIST.", unless the list is empty.
void addList(std::vector<std::string>& sentences, std::string_view lead, const std::string& list);

}  // namespace tierup::server::explain

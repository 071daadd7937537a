// Everything that reads bytes from another process or a file, as functions of those bytes. Each
// returns normally if it refuses them, and throws or crashes only because of a fault of ours.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tierup::test {

/// The frames of a recording, through the whole compiler. `onReply` gets each serialized Reply.
void feedSession(std::string_view bytes, const std::function<void(const std::string&)>& onReply);
/// `target` is "session", "hir" (text) or "reply" (through the SDK's decoder and loader).
void feed(std::string_view target, std::string_view bytes);

/// The messages of a recording, with or without its first line, up to the first damaged frame.
std::vector<std::string_view> splitFrames(std::string_view bytes);

}  // namespace tierup::test

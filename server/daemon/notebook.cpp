#include "server/daemon/notebook.h"

#include <fmt/format.h>

#include <mutex>
#include <ranges>
#include <unordered_set>

#include "regions/invalid_input.h"

namespace tierup::server {
namespace {

/// A VM holds them all in its memory.
constexpr size_t kMostBytes = size_t{1} << 20U;
/// A save rewrites the whole entry. A process that lives on must still share what it has learned.
constexpr auto kSaveInterval = std::chrono::milliseconds(250);

}  // namespace

void Notebook::recall(const std::function<void(const std::string&)>& found) {
  if (const Blob notes = cache_.find(key_)) {
    return found(*notes);
  }
  cache_.findShared(key_, [found](const Blob& notes) { found(notes ? *notes : ""); });
}

void Notebook::add(const wire::Note& note) {
  if (note.ByteSizeLong() > kMostBytes) {
    throw InvalidInput(fmt::format("note: it is past the limit of {} bytes", kMostBytes), true);
  }
  *unsaved_.add_notes() = note;
  if (std::chrono::steady_clock::now() - lastSave_ > kSaveInterval ||
      unsaved_.ByteSizeLong() > kMostBytes) {
    save();
  }
}

void Notebook::save() {
  if (unsaved_.notes().empty()) {
    return;
  }
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  wire::Notes saved;
  if (const Blob bytes = cache_.find(key_)) {
    saved.ParseFromString(*bytes);
  }
  // The newest come first, and stay.
  wire::Notes kept;
  std::unordered_set<std::string_view> sites;
  size_t size = 0;
  const auto keep = [&](const wire::Note& note) {
    if (sites.insert(note.site()).second && size + note.ByteSizeLong() <= kMostBytes) {
      size += note.ByteSizeLong();
      *kept.add_notes() = note;
    }
  };
  std::for_each(unsaved_.notes().rbegin(), unsaved_.notes().rend(), keep);
  std::ranges::for_each(saved.notes(), keep);
  cache_.insert(key_, std::make_shared<std::string>(kept.SerializeAsString()));
  unsaved_ = {};
  lastSave_ = std::chrono::steady_clock::now();
}

}  // namespace tierup::server

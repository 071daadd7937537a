#include "server/daemon/notebook.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "regions/invalid_input.h"

namespace tierup::server {
namespace {

/// Of a book. A VM holds it all in its memory.
constexpr size_t kMostBytes = size_t{1} << 20U;
/// A save rewrites whole books, so notes gather for a while.
constexpr auto kSaveInterval = std::chrono::seconds(1);
constexpr size_t kMostUnsavedBytes = size_t{4} << 20U;

}  // namespace

void Notebook::recall(const std::string& book,
                      const std::function<void(const std::string&)>& found) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto unsaved = unsaved_.extract(book)) {
      saveBook(book, unsaved.mapped());
    }
  }
  if (const Blob notes = cache_.find(book)) {
    return found(*notes);
  }
  if (cache_.shared() != nullptr && cache_.shared()->isSlow()) {
    // Profiling is quicker. What the lookup finds is there for the next process.
    cache_.findShared(book, [](const Blob&) {});
    return found("");
  }
  cache_.findShared(book, [found](const Blob& notes) { found(notes ? *notes : ""); });
}

void Notebook::add(const std::string& book, const wire::Note& note) {
  if (note.ByteSizeLong() > kMostBytes) {
    throw InvalidInput(fmt::format("note: it is past the limit of {} bytes", kMostBytes), true);
  }
  const std::scoped_lock lock(mutex_);
  unsavedBytes_ += unsaved_[book].emplace_back(note).SpaceUsedLong();
  if (std::chrono::steady_clock::now() - lastSave_ > kSaveInterval ||
      unsavedBytes_ > kMostUnsavedBytes) {
    saveAll();
  }
}

void Notebook::save() {
  const std::scoped_lock lock(mutex_);
  saveAll();
}

void Notebook::saveAll() {
  for (const auto& [book, notes] : std::exchange(unsaved_, {})) {
    saveBook(book, notes);
  }
  unsavedBytes_ = 0;
  lastSave_ = std::chrono::steady_clock::now();
}

void Notebook::saveBook(const std::string& book, const std::vector<wire::Note>& notes) {
  wire::Notes saved;
  if (const Blob bytes = cache_.find(book)) {
    saved.ParseFromString(*bytes);
  }
  // The first of each name stays, while there is room.
  wire::Notes kept;
  std::unordered_set<std::string_view> names;
  size_t size = 0;
  const auto keep = [&](const wire::Note& note) {
    if (names.insert(note.site()).second && size + note.ByteSizeLong() <= kMostBytes) {
      size += note.ByteSizeLong();
      wire::Note& copy = *kept.add_notes();
      copy.set_site(note.site());
      copy.set_content(note.content());
      copy.set_yields(note.yields());
    }
  };
  for (const bool yields : {false, true}) {
    const auto keepIfDue = [&](const wire::Note& note) {
      if (note.yields() == yields) {
        keep(note);
      }
    };
    std::for_each(notes.rbegin(), notes.rend(), keepIfDue);
    std::ranges::for_each(saved.notes(), keepIfDue);
  }
  cache_.insertWithoutWaiting(book, std::make_shared<std::string>(kept.SerializeAsString()));
}

}  // namespace tierup::server

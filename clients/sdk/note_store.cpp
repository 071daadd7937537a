#include "clients/sdk/note_store.h"

#include <mutex>

#include "clients/sdk/transport/process_lock.h"

namespace tierup::sdk {
namespace {

/// Past it, all are dropped. The daemon still has them.
constexpr size_t kMostBytes = size_t{1} << 20U;
/// What the tables take for a book or a note.
constexpr size_t kOverhead = 160;

}  // namespace

std::optional<NoteStore::Note> NoteStore::find(uint64_t book, const std::string& name) const {
  const std::scoped_lock lock(processLock());
  const auto found = books_.find(book);
  if (found == books_.end()) {
    return std::nullopt;
  }
  const auto note = found->second.find(name);
  return note != found->second.end() ? note->second : nullptr;
}

void NoteStore::addBook(uint64_t book, std::span<const Named> notes) {
  const std::scoped_lock lock(processLock());
  if (bytes_ > kMostBytes) {
    books_.clear();
    bytes_ = 0;
  }
  if (const auto [added, isNew] = books_.try_emplace(book); isNew) {
    bytes_ += kOverhead;
    for (const Named& note : notes) {
      put(added->second, note);
    }
  }
}

bool NoteStore::add(uint64_t book, Named note) {
  const std::scoped_lock lock(processLock());
  const auto found = books_.find(book);
  if (found != books_.end() && bytes_ <= kMostBytes) {
    put(found->second, note);
  }
  return found != books_.end();
}

void NoteStore::put(Book& book, Named note) {
  Note content = std::make_shared<std::string>(note.second);
  Note& kept = book[std::string(note.first)];
  bytes_ += content->size() + (kept != nullptr ? -kept->size() : kOverhead);
  kept = std::move(content);
}

}  // namespace tierup::sdk

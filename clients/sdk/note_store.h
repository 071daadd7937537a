// The notes that a process has recalled or written, which all its VMs share, from any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace tierup::sdk {

/// Notes are recalled a book at a time. A book is usually those of one source file.
class NoteStore {
 public:
  using Note = std::shared_ptr<const std::string>;
  using Named = std::pair<std::string_view, std::string_view>;

  /// Nothing if the book has yet to be recalled, and null if it has no such note.
  [[nodiscard]] std::optional<Note> find(uint64_t book, const std::string& name) const;
  void addBook(uint64_t book, std::span<const Named> notes);
  /// False, with nothing kept, if the book has yet to be recalled.
  bool add(uint64_t book, Named note);

 private:
  using Book = std::unordered_map<std::string, Note>;

  void put(Book& book, Named note);

  std::unordered_map<uint64_t, Book> books_;
  size_t bytes_ = 0;
};

}  // namespace tierup::sdk

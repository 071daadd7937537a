// Numbers the files that samples find on the VM's stack. One thread adds to it, in a signal
// handler, so all its memory is set aside first. Any thread may read it.
#pragma once

#include <algorithm>
#include <atomic>
#include <string_view>

#include "clients/sdk/callers.h"

namespace tierup::sdk {

class SampledFiles final : public FileNumbering {
 public:
  struct File {
    std::string_view name;
    /// Its text is to be read from the path `name`.
    bool isOnDisk = false;
  };

  std::optional<uint32_t> numberOf(const char* name, const char* text) override;
  /// Until the next call, new names may take this many bytes in all.
  void allow(size_t bytes) { namesLimit_ = std::min(namesSize_ + bytes, names_.size()); }
  /// While no signal can come.
  void clear();
  [[nodiscard]] uint32_t size() const { return size_; }
  const File& operator[](uint32_t number) const { return files_[number]; }

 private:
  // A program that locks its memory pays for all of it.
  static constexpr size_t kMostFiles = 3072;
  static constexpr size_t kUsualName = 96;

  std::array<File, kMostFiles> files_;
  std::atomic<uint32_t> size_ = 0;
  /// A hash table of each file's number plus one.
  std::array<uint16_t, 2 * kMostFiles> buckets_{};
  std::array<char, kMostFiles * kUsualName> names_{};
  size_t namesSize_ = 0;
  size_t namesLimit_ = 0;
};

}  // namespace tierup::sdk

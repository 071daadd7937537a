// A region's exits. Most are never taken, and decoded they would be larger than the code, so they
// stay as the blob has them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "clients/sdk/code/exit_site.h"

namespace tierup::sdk {

class ExitTable {
 public:
  /// Takes a serialized Blob.Exit, and gives it as `operator[]` does. Throws if it is malformed.
  const ExitSite& add(std::string_view record);
  void reserve(size_t exits, size_t bytes);

  [[nodiscard]] size_t size() const { return entries_.size(); }
  /// Good until another is asked for. It allocates nothing, since memory may have run out.
  const ExitSite& operator[](uint32_t exit) const;
  /// The return offsets must ascend.
  [[nodiscard]] std::optional<uint32_t> find(uint64_t returnOffset) const;
  /// Of any one exit.
  [[nodiscard]] size_t mostFrames() const { return decoded_.frames.capacity(); }
  [[nodiscard]] size_t mostSteps() const { return decoded_.steps.capacity(); }

 private:
  struct Entry {
    uint32_t returnOffset;
    /// Where its record ends.
    uint32_t end;
  };

  std::vector<Entry> entries_;
  std::string records_;
  mutable ExitSite decoded_;
  mutable uint32_t decodedExit_ = 0;
};

}  // namespace tierup::sdk

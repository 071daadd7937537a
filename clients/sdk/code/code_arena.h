// Executable memory for loaded code.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "clients/sdk/code/chunk_object.h"

namespace tierup::sdk {

/// Packs code into chunks, near the process's own code if there is room. No page is ever writable
/// and executable at once, and code stays executable whichever system call is refused. One thread
/// at a time may use an arena, while any run its code. It must outlive its code.
class CodeArena {
 public:
  CodeArena() = default;
  CodeArena(const CodeArena&) = delete;
  CodeArena& operator=(const CodeArena&) = delete;

  /// An executable copy of some bytes, 64-byte aligned. Throws std::system_error if the system
  /// refuses the memory.
  std::span<std::byte> add(std::string_view code);
  /// Has unwinders use an FDE for a function. Both lie in what `add` returned.
  void describe(std::span<std::byte> code, const std::byte* function, const std::byte* description);
  /// Frees what `add` returned.
  void remove(std::span<std::byte> code) noexcept;

  /// The size of the code held, each piece rounded up to the alignment.
  [[nodiscard]] size_t bytesInUse() const { return bytesInUse_; }
  [[nodiscard]] size_t bytesMapped() const { return bytesMapped_; }

 private:
  using Ranges = std::map<std::byte*, size_t>;

  struct Chunk {
    ChunkObject object;
    /// Nothing past this many bytes has ever been written.
    size_t used = 0;
  };
  using Chunks = std::map<std::byte*, Chunk>;

  Chunks::iterator chunkOf(std::byte* address);
  void write(std::byte* to, std::string_view code);
  void mapChunk(size_t atLeast);
  void addGap(std::byte* start, size_t size);
  void eraseGap(Ranges::iterator gap);

  Chunks chunks_;
  /// Free space. A gap lies within one chunk and touches no other gap there.
  Ranges gaps_;
  std::set<std::pair<size_t, std::byte*>> gapsBySize_;
  size_t bytesInUse_ = 0;
  size_t bytesMapped_ = 0;
};

}  // namespace tierup::sdk

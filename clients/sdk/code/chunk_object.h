// Memory for code that the dynamic loader knows as a shared object.
//
// A process may hold several unwinders: libgcc_s, loaded now or at the first pthread_exit, copies
// that were linked statically, libunwind. All ask the loader for a frame's description, so this
// reaches all of them, and takes no lock. __register_frame would reach one, and make each of the
// program's own exceptions take a global lock and search a list of our regions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace tierup::sdk {

class ChunkObject {
 public:
  /// Readable and executable zeros, at `hint` if there is room. The size is a multiple of the page
  /// size. Throws std::system_error.
  ChunkObject(size_t size, uintptr_t hint);

  [[nodiscard]] std::span<std::byte> code() const { return code_; }

  /// Has unwinders use an FDE for `function`, which lies in `piece`. Pieces are aligned as a blob
  /// is. Other threads may be unwinding through other pieces meanwhile.
  void describe(std::span<const std::byte> piece, const std::byte* function,
                const std::byte* description);
  void forget(std::span<const std::byte> piece);

  /// Whether an address is in any such object. Safe in a signal handler.
  static bool anyHolds(const void* address);

 private:
  struct Head;
  struct Unload {
    void operator()(void* handle) const;
  };

  [[nodiscard]] size_t cellOf(const std::byte* address) const;
  void setRow(size_t cell, const void* function, const void* description);
  void clearRows(size_t first, size_t end);

  std::unique_ptr<void, Unload> handle_;
  Head* head_ = nullptr;
  std::span<std::byte> code_;
};

}  // namespace tierup::sdk

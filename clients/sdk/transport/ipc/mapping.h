#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <utility>

#include "clients/sdk/transport/ipc/error.h"

namespace tierup::ipc {

/// 4, 16 or 64 KiB on AArch64, as the kernel was built.
inline size_t pageSize() { return static_cast<size_t>(getpagesize()); }
inline size_t roundDownToPage(size_t size) { return size & -pageSize(); }
inline size_t roundUpToPage(size_t size) { return roundDownToPage(size + pageSize() - 1); }

/// Owns mapped memory.
class Mapping {
 public:
  Mapping() = default;
  /// Empty, with errno set, on failure.
  Mapping(size_t size, int protection, int flags, int fd, void* place = nullptr) : size_(size) {
    void* start = mmap(place, size, protection, flags, fd, 0);
    start_ = start != MAP_FAILED ? static_cast<char*>(start) : nullptr;
  }
  static Mapping adopt(char* start, size_t size) {
    Mapping mapping;
    mapping.start_ = start;
    mapping.size_ = size;
    return mapping;
  }
  ~Mapping() {
    if (start_ != nullptr) {
      const KeepErrno keep;
      munmap(start_, size_);
    }
  }
  Mapping(Mapping&& other) noexcept : start_(other.release()), size_(other.size_) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(start_, other.start_);
    std::swap(size_, other.size_);
    return *this;
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  explicit operator bool() const { return start_ != nullptr; }
  [[nodiscard]] char* data() const { return start_; }
  [[nodiscard]] size_t size() const { return size_; }
  char* release() { return std::exchange(start_, nullptr); }

  /// Growing may move it. False if it stays as it was.
  bool resize(size_t size) {
    void* start = mremap(start_, size_, size, MREMAP_MAYMOVE);
    if (start == MAP_FAILED) {
      return false;
    }
    start_ = static_cast<char*>(start);
    size_ = size;
    return true;
  }

  /// Gives a part its pages now. False if memory is short, where a store would raise SIGBUS.
  [[nodiscard]] bool populate(size_t offset, size_t size) const {
    return madvise(start_ + offset, size, MADV_POPULATE_WRITE) == 0 ||
           (errno != EFAULT && errno != ENOMEM);
  }

 private:
  char* start_ = nullptr;
  size_t size_ = 0;
};

}  // namespace tierup::ipc

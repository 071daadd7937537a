// A heap's memory: one range of addresses, which grows and shrinks at its end as `brk` does.
//
// Nothing is reserved, so limits on address space, mlockall and core dumps see only what is needed.
#pragma once

#include <cstdint>
#include <span>

#include "clients/lua/memory/pool.h"

namespace tierup::lua {

/// A place in the heap, or a length, in units of TIERUP_GRAIN. Place 0 stands for none.
using Grains = uint32_t;
inline constexpr Grains kPageGrains = TIERUP_PAGE_BYTES / TIERUP_GRAIN;
inline constexpr size_t kHugePageBytes = size_t{2} << 20U;

constexpr size_t roundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }
constexpr Grains grainsOf(size_t bytes) { return (bytes + TIERUP_GRAIN - 1) / TIERUP_GRAIN; }
constexpr size_t bytesOf(Grains grains) { return size_t{grains} * TIERUP_GRAIN; }

struct Extent {
  Grains start = 0;
  Grains length = 0;

  [[nodiscard]] Grains end() const { return start + length; }
  /// May be empty.
  [[nodiscard]] Extent wholePages(Grains page = kPageGrains) const {
    const Grains first = roundUp(start, page);
    return {first, first < end() ? (end() - first) / page * page : 0};
  }
};

/// A tierup_page's `use`.
enum PageUse : uint8_t {
  /// The system has its memory. The first page and the one past the last are always so.
  kReleased,
  /// It has its address too.
  kUnmapped,
  /// It has blocks of any size, and Holes has the space between them.
  kMixed,
  /// It has blocks of one class. A listed one has enough free to be used again.
  kFull,
  kListed,
};

class Pages {
 public:
  static constexpr size_t kMostBytes = size_t{31} << 30U;

  Pages();
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  [[nodiscard]] char* addressOf(Grains place) const { return start + bytesOf(place); }
  [[nodiscard]] Grains placeOf(const void* block) const {
    return (static_cast<const char*>(block) - start) / TIERUP_GRAIN;
  }
  [[nodiscard]] Grains placeOf(const tierup_page& page) const {
    return (&page - pages) * kPageGrains;
  }
  [[nodiscard]] tierup_page& pageAt(Grains place) const { return pages[place / kPageGrains]; }
  [[nodiscard]] std::span<tierup_page> all() const { return {pages, count_}; }
  [[nodiscard]] bool owns(const void* block) const {
    return reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(start) < mappedBytes();
  }
  [[nodiscard]] size_t mappedBytes() const { return size_t{count_} * TIERUP_PAGE_BYTES; }
  [[nodiscard]] size_t residentBytes() const { return size_t{resident_} * TIERUP_PAGE_BYTES; }

  /// Adds mixed pages at the end: at least `needed` bytes, and else at most `wanted`. It takes huge
  /// pages if `room` allows. Empty if the system refuses.
  Extent extend(size_t needed, size_t wanted, size_t room);
  /// Takes back the first run of released pages after a place that has `needed` bytes, or `wanted`
  /// bytes of it. Empty if there is none.
  Extent reclaim(Grains after, size_t needed, size_t wanted);
  /// Gives whole pages to the system.
  void release(Extent extent);
  void makeMixed(Extent extent) const;

  char* const start;
  /// It never moves, since states free blocks on several threads, with no lock.
  tierup_page* const pages;

 private:
  [[nodiscard]] std::span<tierup_page> pagesOf(Extent extent) const {
    return {&pageAt(extent.start), extent.length / kPageGrains};
  }
  void setCount(uint32_t count);
  /// For unmapped pages, which fill the system's pages that they are in.
  [[nodiscard]] bool mapAgain(Extent extent) const;
  /// The system's pages that have nothing left in them, of those that an extent touches.
  [[nodiscard]] Extent freedSystemPages(Extent released) const;

  size_t tableBytes_ = 0;
  uint32_t count_ = 0;
  uint32_t resident_ = 0;
  bool hasHugePages_ = false;
};

}  // namespace tierup::lua

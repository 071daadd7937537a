// The pages of a pool that each have one size of small block. They come from the holes, and go back
// there when they are empty, or when other sizes need their free space.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "clients/lua/memory/holes.h"
#include "clients/lua/memory/pages.h"

namespace tierup::lua {

class SizeClasses {
 public:
  static constexpr size_t kCount = TIERUP_LARGEST_SMALL / TIERUP_GRAIN;
  using Bitmap = std::array<uint64_t, TIERUP_PAGE_WORDS>;

  SizeClasses(Pages& pages, Holes& holes) : pages_(pages), holes_(holes) {}

  /// Gives a class's cursor more blocks, from a page that the class has. False if none has enough.
  bool refill(size_t sizeClass) {
    Supply& supply = supplies_[sizeClass];
    if (supply.wordsLeft == 0 && !takeListedPage(sizeClass)) {
      return false;
    }
    const size_t word = std::countr_zero(supply.wordsLeft);
    supply.wordsLeft &= supply.wordsLeft - 1;
    pages_.cursors[sizeClass] = {supply.free[word], supply.start + (word * TIERUP_WORD_BYTES)};
    return true;
  }
  /// The same from a whole page of a hole.
  bool refillFromNewPage(size_t sizeClass);
  /// The same from the hole that fits best. Such blocks are slower to free.
  bool refillFromHole(size_t sizeClass);
  /// For a page whose `frees_to_go` has run out.
  void relist(tierup_page& page);

  /// The bytes of these pages that are not in use.
  [[nodiscard]] size_t countIdleBytes() const;
  /// Makes mixed pages of those that have room for a block, until about `wanted` bytes have become
  /// holes. Gives how many have.
  size_t dissolve(Grains block, size_t wanted);

 private:
  struct Supply {
    /// The blocks that were free in the page that was taken last.
    Bitmap free;
    char* start;
    uint32_t wordsLeft;
    /// The first of the listed pages.
    uint32_t listed;
  };

  bool takeListedPage(size_t sizeClass);
  void supplyFrom(tierup_page& page, size_t sizeClass, std::span<const uint64_t> free);
  void unlist(const tierup_page& page);

  Pages& pages_;
  Holes& holes_;
  std::array<Supply, kCount> supplies_{};
};

}  // namespace tierup::lua

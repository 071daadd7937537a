// The pages of a pool that each have one size of small block. They come from the holes, and go back
// there when they are empty, or when other sizes need their free space.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>

#include "clients/lua/memory/holes.h"
#include "clients/lua/memory/pages.h"

namespace tierup::lua {

class SizeClasses {
 public:
  static constexpr size_t kCount = TIERUP_LARGEST_SMALL / TIERUP_GRAIN;
  using Bitmap = std::array<uint64_t, TIERUP_PAGE_WORDS>;

  SizeClasses(Pages& pages, Holes& holes, tierup_cursor* cursors, uint32_t owner)
      : pages_(pages), holes_(holes), cursors_(cursors), owner_(owner) {}

  /// Gives a class's cursor more blocks, from the page that it took last. This alone needs no lock.
  bool refillFromSupply(size_t sizeClass) {
    if (supplies_ == nullptr || (*supplies_)[sizeClass].wordsLeft == 0) {
      return false;
    }
    Supply& supply = (*supplies_)[sizeClass];
    const size_t word = std::countr_zero(supply.wordsLeft);
    supply.wordsLeft &= supply.wordsLeft - 1;
    cursors_[sizeClass] = {supply.free[word], supply.start + (word * TIERUP_WORD_BYTES)};
    return true;
  }
  /// The same from another of its pages. False if none has enough.
  bool refillFromOwnPage(size_t sizeClass);
  /// The same from a whole page of a hole.
  bool refillFromNewPage(size_t sizeClass);
  /// The same from the hole that fits best. Such blocks are slower to free.
  bool refillFromHole(size_t sizeClass);
  /// A page for each size in use is much for a small state. Until this, it has only the holes.
  void allowPages();
  [[nodiscard]] bool hasPages() const { return supplies_ != nullptr; }
  /// For a block of any of the heap's pages.
  void give(Extent block);
  /// Whether the page has young blocks of these classes.
  [[nodiscard]] bool hasYoung(const tierup_page& page) const {
    return page.owner == owner_ && page.has_young != 0;
  }
  /// Frees them all.
  void giveYoung(tierup_page& page);
  /// Gives back the blocks that it has yet to hand out.
  void flush();

  /// Where the blocks of its class start.
  static const Bitmap& blocksOf(const tierup_page& page);
  /// The bytes of a page that a class has, and that are not in use.
  static size_t idleBytesOf(const tierup_page& page);
  /// Whether a class has the page, and enough of its free space could hold such blocks.
  static bool hasRoomFor(const tierup_page& page, Grains block);
  /// Makes one of its pages a mixed one, and its free space holes.
  void dissolve(tierup_page& page);

 private:
  struct Supply {
    /// The blocks that were free in the page that was taken last.
    Bitmap free;
    char* start;
    uint32_t wordsLeft;
    /// The first of the listed pages.
    uint32_t listed;
  };

  void relist(tierup_page& page);
  void supplyFrom(tierup_page& page, size_t sizeClass, std::span<const uint64_t> free);
  void unlist(const tierup_page& page);

  Pages& pages_;
  Holes& holes_;
  tierup_cursor* cursors_;
  uint32_t owner_;
  std::unique_ptr<std::array<Supply, kCount>> supplies_;
};

}  // namespace tierup::lua

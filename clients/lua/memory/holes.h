// The free space of a heap's mixed pages, which serves blocks of any size.
//
// Neighbours merge at once, as in malloc. A hole holds its own length and links, and its first and
// last grains are set in their pages' bitmaps.
#pragma once

#include <array>
#include <cstdint>

#include "clients/lua/memory/pages.h"

namespace tierup::lua {

class Holes {
 public:
  explicit Holes(const Pages& pages) : pages_(pages) {}

  [[nodiscard]] size_t bytes() const { return bytesOf(total_); }
  /// About the smallest hole that has the length. Empty if there is none.
  [[nodiscard]] Extent findFit(Grains length) const;

  void add(Extent extent);
  /// From the hole that fits one best, as many blocks of a length as it has, up to `most`. Empty if
  /// none fits.
  Extent take(Grains length, Grains most = 1);
  /// Whether the extent was the start of a hole.
  bool takeAt(Extent extent);
  /// One whole page, from the smallest hole that has one. Empty if none is found.
  Extent takePage();
  /// Up to `most` of whole pages, from the end of the largest hole that has any.
  Extent takeLastPages(Grains most);

 private:
  struct Hole {
    Grains length;
    Grains previous;
    Grains next;
    /// In a hole's last grain, its length.
    Grains trailer;
  };
  static_assert(sizeof(Hole) == TIERUP_GRAIN);
  static constexpr size_t kBins = 320;

  [[nodiscard]] Hole& at(Grains place) const {
    return *reinterpret_cast<Hole*>(pages_.addressOf(place));
  }
  [[nodiscard]] Extent holeAt(Grains place) const { return {place, at(place).length}; }
  [[nodiscard]] bool isEdge(Grains place) const;
  void markEdge(Grains place, bool isSet) const;
  /// The first from this one on that has holes, or kBins.
  [[nodiscard]] size_t nextBin(size_t bin) const;
  /// Looks only at the first few. Empty if none will do.
  template <typename Test>
  Extent findIn(size_t bin, const Test& willDo) const;
  void link(Extent hole);
  void unlink(Extent hole);
  Extent cut(Extent hole, Extent part);

  const Pages& pages_;
  std::array<Grains, kBins> bins_{};
  std::array<uint64_t, kBins / 64> hasHoles_{};
  Grains total_ = 0;
};

}  // namespace tierup::lua

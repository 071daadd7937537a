#include "clients/lua/memory/holes.h"

#include <algorithm>
#include <bit>

namespace tierup::lua {
namespace {

constexpr Grains kExactBins = 64;
constexpr int kLogBinsPerDoubling = 3;
constexpr int kMostTries = 8;

constexpr size_t binOf(Grains length) {
  if (length < kExactBins) {
    return length;
  }
  const int shift = static_cast<int>(std::bit_width(length)) - 1 - kLogBinsPerDoubling;
  constexpr int kFirstShift = std::countr_zero(kExactBins) - kLogBinsPerDoubling;
  return kExactBins + ((shift - kFirstShift - 1) * (1 << kLogBinsPerDoubling)) + (length >> shift);
}

constexpr uint64_t bitOf(size_t index) { return uint64_t{1} << (index % 64); }

bool hasPage(Extent hole) { return hole.wholePages().length != 0; }

}  // namespace

bool Holes::isEdge(Grains place) const {
  const tierup_page& page = pages_.pageAt(place);
  return page.use == kMixed && (page.free[place % kPageGrains / 64] & bitOf(place)) != 0;
}

void Holes::markEdge(Grains place, bool isSet) const {
  uint64_t& word = pages_.pageAt(place).free[place % kPageGrains / 64];
  word = isSet ? word | bitOf(place) : word & ~bitOf(place);
}

size_t Holes::nextBin(size_t bin) const {
  static_assert(binOf(UINT32_MAX) + 1 < kBins);
  uint64_t wanted = ~(bitOf(bin) - 1);
  for (size_t word = bin / 64; word < hasHoles_.size(); ++word, wanted = UINT64_MAX) {
    if (const uint64_t found = hasHoles_[word] & wanted) {
      return (word * 64) + std::countr_zero(found);
    }
  }
  return kBins;
}

template <typename Test>
Extent Holes::findIn(size_t bin, const Test& willDo) const {
  Grains place = bins_[bin];
  for (int tries = 0; tries < kMostTries && place != 0; ++tries, place = at(place).next) {
    if (willDo(holeAt(place))) {
      return holeAt(place);
    }
  }
  return {};
}

void Holes::link(Extent hole) {
  const size_t bin = binOf(hole.length);
  at(hole.start) = {.length = hole.length, .next = bins_[bin]};
  at(hole.end() - 1).trailer = hole.length;
  if (bins_[bin] != 0) {
    at(bins_[bin]).previous = hole.start;
  }
  bins_[bin] = hole.start;
  hasHoles_[bin / 64] |= bitOf(bin);
  markEdge(hole.start, true);
  markEdge(hole.end() - 1, true);
  total_ += hole.length;
}

void Holes::unlink(Extent hole) {
  const size_t bin = binOf(hole.length);
  const Hole links = at(hole.start);
  (links.previous != 0 ? at(links.previous).next : bins_[bin]) = links.next;
  if (links.next != 0) {
    at(links.next).previous = links.previous;
  } else if (links.previous == 0) {
    hasHoles_[bin / 64] &= ~bitOf(bin);
  }
  markEdge(hole.start, false);
  markEdge(hole.end() - 1, false);
  total_ -= hole.length;
}

Extent Holes::cut(Extent hole, Extent part) {
  unlink(hole);
  if (part.start != hole.start) {
    link({hole.start, part.start - hole.start});
  }
  if (part.end() != hole.end()) {
    link({part.end(), hole.end() - part.end()});
  }
  return part;
}

void Holes::add(Extent extent) {
  if (isEdge(extent.end())) {
    const Extent next = holeAt(extent.end());
    unlink(next);
    extent.length += next.length;
  }
  if (isEdge(extent.start - 1)) {
    const Extent previous = holeAt(extent.start - at(extent.start - 1).trailer);
    unlink(previous);
    extent = {previous.start, previous.length + extent.length};
  }
  link(extent);
}

Extent Holes::findFit(Grains length) const {
  const Extent hole = findIn(binOf(length), [&](Extent each) { return each.length >= length; });
  const size_t larger = hole.length == 0 ? nextBin(binOf(length) + 1) : kBins;
  return larger != kBins ? holeAt(bins_[larger]) : hole;
}

Extent Holes::take(Grains length, Grains most) {
  const Extent hole = findFit(length);
  if (hole.length == 0) {
    return {};
  }
  return cut(hole, {hole.start, length * (most == 1 ? 1 : std::min(hole.length / length, most))});
}

bool Holes::takeAt(Extent extent) {
  if (!isEdge(extent.start) || at(extent.start).length < extent.length) {
    return false;
  }
  cut(holeAt(extent.start), extent);
  return true;
}

Extent Holes::takePage() {
  for (size_t bin = nextBin(binOf(kPageGrains)); bin != kBins; bin = nextBin(bin + 1)) {
    if (const Extent hole = findIn(bin, hasPage); hole.length != 0) {
      return cut(hole, {hole.wholePages().start, kPageGrains});
    }
  }
  return {};
}

Extent Holes::takeLastPages(Grains most) {
  for (size_t bin = kBins - 1; bin >= binOf(kPageGrains); --bin) {
    if (const Extent hole = findIn(bin, hasPage); hole.length != 0) {
      const Extent whole = hole.wholePages();
      const Grains length = std::min<size_t>(whole.length, roundUp(most, kPageGrains));
      return cut(hole, {whole.end() - length, length});
    }
  }
  return {};
}

}  // namespace tierup::lua

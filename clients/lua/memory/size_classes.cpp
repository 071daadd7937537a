#include "clients/lua/memory/size_classes.h"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace tierup::lua {
namespace {

/// A page is used again once this share of it is free: fewer blocks would be too scattered.
constexpr int kReuseFraction = 16;
constexpr uint32_t kNoPage = 0;

constexpr Grains lengthOf(size_t sizeClass) { return sizeClass + 1; }
constexpr int capacityOf(size_t sizeClass) { return kPageGrains / lengthOf(sizeClass); }
constexpr int reuseCountOf(size_t sizeClass) {
  return (capacityOf(sizeClass) + kReuseFraction - 1) / kReuseFraction;
}

constexpr auto kEmptyPages = [] {
  std::array<SizeClasses::Bitmap, SizeClasses::kCount> bitmaps{};
  for (size_t sizeClass = 0; sizeClass < bitmaps.size(); ++sizeClass) {
    for (int block = 0; block < capacityOf(sizeClass); ++block) {
      const size_t grain = block * lengthOf(sizeClass);
      bitmaps[sizeClass][grain / 64] |= uint64_t{1} << (grain % 64);
    }
  }
  return bitmaps;
}();

bool hasClass(const tierup_page& page) { return page.use == kFull || page.use == kListed; }

Grains idleIn(const tierup_page& page) {
  const int capacity = capacityOf(page.size_class);
  const int goal = page.use == kListed ? capacity : reuseCountOf(page.size_class);
  return kPageGrains - ((capacity - (goal - page.frees_to_go)) * lengthOf(page.size_class));
}

/// Visits the runs of a page's free space, with places counted from the page's start.
template <typename Visit>
void forEachRun(const tierup_page& page, const Visit& visit) {
  const Grains length = lengthOf(page.size_class);
  Extent run;
  const auto append = [&](Extent next) {
    if (run.length != 0 && run.end() != next.start) {
      visit(std::exchange(run, {}));
    }
    run = {next.start - run.length, run.length + next.length};
  };
  for (Grains word = 0; word < TIERUP_PAGE_WORDS; ++word) {
    for (uint64_t free = page.free[word]; free != 0; free &= free - 1) {
      append({(word * 64) + std::countr_zero(free), length});
    }
  }
  append({capacityOf(page.size_class) * length, kPageGrains % length});
  if (run.length != 0) {
    visit(run);
  }
}

}  // namespace

const SizeClasses::Bitmap& SizeClasses::blocksOf(const tierup_page& page) {
  return kEmptyPages[page.size_class];
}

size_t SizeClasses::idleBytesOf(const tierup_page& page) {
  return hasClass(page) ? bytesOf(idleIn(page)) : 0;
}

// A run at either end of a page may merge with one in the next.
bool SizeClasses::hasRoomFor(const tierup_page& page, Grains block) {
  const Grains useful = std::min(block, kPageGrains / 4);
  if (!hasClass(page) || idleIn(page) < std::max(useful, kPageGrains / kReuseFraction)) {
    return false;
  }
  Grains room = 0;
  forEachRun(page, [&](Extent run) { room += run.length >= useful ? run.length : 0; });
  return room >= kPageGrains / kReuseFraction;
}

void SizeClasses::allowPages() { supplies_.reset(new (std::nothrow) std::array<Supply, kCount>{}); }

void SizeClasses::give(Extent block) {
  tierup_page& page = pages_.pageAt(block.start);
  if (page.use == kMixed) {
    return holes_.add(block);
  }
  page.free[block.start % kPageGrains / 64] |= uint64_t{1} << (block.start % 64);
  if (--page.frees_to_go == 0) {
    relist(page);
  }
}

void SizeClasses::giveYoung(tierup_page& page) {
  page.has_young = 0;
  int count = 0;
  for (Grains word = 0; word < TIERUP_PAGE_WORDS; ++word) {
    uint64_t dead = std::exchange(page.young[word], 0) & blocksOf(page)[word];
    for (; page.use == kMixed && dead != 0; dead &= dead - 1) {
      holes_.add(
          {pages_.placeOf(page) + (word * 64) + std::countr_zero(dead), lengthOf(page.size_class)});
    }
    page.free[word] |= dead;
    count += std::popcount(dead);
  }
  while (count >= page.frees_to_go) {
    count -= page.frees_to_go;
    relist(page);
  }
  page.frees_to_go -= count;
}

void SizeClasses::flush() {
  for (size_t sizeClass = 0; sizeClass < kCount; ++sizeClass) {
    tierup_cursor& cursor = cursors_[sizeClass];
    for (; cursor.free != 0 || refillFromSupply(sizeClass); cursor.free &= cursor.free - 1) {
      give({pages_.placeOf(cursor.start) + std::countr_zero(cursor.free), lengthOf(sizeClass)});
    }
  }
}

void SizeClasses::unlist(const tierup_page& page) {
  uint32_t& first = (*supplies_)[page.size_class].listed;
  (page.previous == kNoPage ? first : pages_.pages[page.previous].next) = page.next;
  pages_.pages[page.next].previous = page.previous;
}

void SizeClasses::relist(tierup_page& page) {
  if (page.use == kFull) {
    uint32_t& first = (*supplies_)[page.size_class].listed;
    page.previous = kNoPage;
    page.next = first;
    first = pages_.pages[page.next].previous = &page - pages_.pages;
    page.use = kListed;
    page.frees_to_go = capacityOf(page.size_class) - reuseCountOf(page.size_class);
  } else {
    unlist(page);
    const Extent whole{pages_.placeOf(page), kPageGrains};
    pages_.makeMixed(whole);
    holes_.add(whole);
  }
}

void SizeClasses::supplyFrom(tierup_page& page, size_t sizeClass, std::span<const uint64_t> free) {
  Supply& supply = (*supplies_)[sizeClass];
  for (size_t word = 0; word < supply.free.size(); ++word) {
    supply.free[word] = free[word];
    supply.wordsLeft |= free[word] != 0 ? 1U << word : 0;
  }
  supply.start = pages_.addressOf(pages_.placeOf(page));
  std::ranges::fill(page.free, 0);
  page.has_young = page.use != kMixed ? page.has_young : 0;
  page.owner = owner_;
  page.frees_to_go = reuseCountOf(sizeClass);
  page.size_class = sizeClass;
  page.use = kFull;
}

bool SizeClasses::refillFromOwnPage(size_t sizeClass) {
  if ((*supplies_)[sizeClass].listed == kNoPage) {
    return false;
  }
  tierup_page& page = pages_.pages[(*supplies_)[sizeClass].listed];
  unlist(page);
  supplyFrom(page, sizeClass, page.free);
  return refillFromSupply(sizeClass);
}

bool SizeClasses::refillFromNewPage(size_t sizeClass) {
  const Extent page = holes_.takePage();
  if (page.length == 0) {
    return false;
  }
  supplyFrom(pages_.pageAt(page.start), sizeClass, kEmptyPages[sizeClass]);
  return refillFromSupply(sizeClass);
}

bool SizeClasses::refillFromHole(size_t sizeClass) {
  const Extent blocks = holes_.take(lengthOf(sizeClass), 64 / lengthOf(sizeClass));
  if (blocks.length != 0) {
    cursors_[sizeClass] = {kEmptyPages[sizeClass][0] & (UINT64_MAX >> (64 - blocks.length)),
                           pages_.addressOf(blocks.start)};
  }
  return blocks.length != 0;
}

void SizeClasses::dissolve(tierup_page& page) {
  if (page.use == kListed) {
    unlist(page);
  }
  const tierup_page before = page;
  const Grains place = pages_.placeOf(page);
  std::ranges::fill(page.free, 0);
  page.frees_to_go = 1;
  page.use = kMixed;
  forEachRun(before, [&](Extent run) { holes_.add({place + run.start, run.length}); });
}

}  // namespace tierup::lua

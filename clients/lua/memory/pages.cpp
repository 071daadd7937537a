#include "clients/lua/memory/pages.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>

namespace tierup::lua {
namespace {

/// An eighth of the address space away from the loader, around which the system puts other
/// mappings, and as random. Should one be in the way, the heap does not grow, and the state's
/// allocator serves.
char* nextStart() {
  constexpr uintptr_t kMostSlots = 256;
  constexpr uintptr_t kSlotBytes = std::bit_ceil(Pages::kMostBytes);
  // The stack is at the top, and some AArch64 kernels have only 39 bits.
  const uintptr_t slots =
      std::clamp<uintptr_t>(std::bit_ceil(getauxval(AT_RANDOM)) / kSlotBytes / 16, 1, kMostSlots);
  static std::atomic<uintptr_t> made;
  const uintptr_t loader = getauxval(AT_BASE) / kHugePageBytes * kHugePageBytes;
  return reinterpret_cast<char*>(loader ^ (((2 * slots) + (made++ % slots)) * kSlotBytes));
}

bool mapAt(char* address, size_t size) {
  void* mapped = mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped != address && mapped != MAP_FAILED) {
    munmap(mapped, size);
  }
  return mapped == address;
}

/// The unit in which memory comes and goes. Some AArch64 kernels have larger pages than ours.
size_t systemBytes() { return std::max<size_t>(getpagesize(), TIERUP_PAGE_BYTES); }

bool isGone(const tierup_page& page) { return page.use == kReleased || page.use == kUnmapped; }

}  // namespace

Pages::Pages() : start(nextStart()), pages(reinterpret_cast<tierup_page*>(start + kMostBytes)) {}

Pages::~Pages() {
  if (count_ != 0) {
    munmap(start, mappedBytes());
  }
  if (tableBytes_ != 0) {
    munmap(pages, tableBytes_);
  }
}

void Pages::setCount(uint32_t count) {
  count_ = count;
  pages[0] = pages[count] = {.use = kReleased};
}

void Pages::makeMixed(Extent extent) const {
  std::ranges::fill(pagesOf(extent), tierup_page{.frees_to_go = 1, .use = kMixed});
}

Extent Pages::extend(size_t needed, size_t wanted, size_t room) {
  const size_t mapped = mappedBytes();
  const size_t from = std::max<size_t>(mapped, TIERUP_PAGE_BYTES);
  // Small steps stop where a huge page could start.
  const size_t boundary = roundUp(from + needed, kHugePageBytes);
  const bool isHuge = boundary - from <= room && boundary - from >= kHugePageBytes;
  const size_t to =
      isHuge ? boundary
             : std::min(roundUp(from + std::max(needed, wanted), systemBytes()), boundary);
  const size_t count = to / TIERUP_PAGE_BYTES;
  const size_t tableBytes = roundUp((count + 1) * sizeof(tierup_page), systemBytes());
  if (to > kMostBytes || (tableBytes > tableBytes_ &&
                          !mapAt(start + kMostBytes + tableBytes_, tableBytes - tableBytes_))) {
    return {};
  }
  tableBytes_ = std::max(tableBytes_, tableBytes);
  if (!mapAt(start + mapped, to - mapped)) {
    return {};
  }
  // The advice covers the whole range, which so stays one mapping.
  if (isHuge && resident_ + 1 == count_) {
    hasHugePages_ = madvise(start, to, MADV_HUGEPAGE) == 0;
  }
  const Extent added{grainsOf(from), grainsOf(to - from)};
  setCount(count);
  makeMixed(added);
  resident_ += added.length / kPageGrains;
  return added;
}

Extent Pages::reclaim(Grains after, size_t needed, size_t wanted) {
  const size_t most = roundUp(std::max(needed, wanted), TIERUP_PAGE_BYTES) / TIERUP_PAGE_BYTES;
  if (resident_ + 1 >= count_) {
    return {};
  }
  tierup_page* const end = pages + count_;
  for (tierup_page* page = &pageAt(std::max(after, kPageGrains)); page != end;) {
    tierup_page* first = std::find_if(page, end, isGone);
    page = std::find_if(first, first + std::min<size_t>(most, end - first),
                        [&](const tierup_page& each) { return each.use != first->use; });
    const Extent run{placeOf(*first), placeOf(*page) - placeOf(*first)};
    if (bytesOf(run.length) >= needed && (first->use == kReleased || mapAgain(run))) {
      makeMixed(run);
      resident_ += page - first;
      return run;
    }
  }
  return {};
}

bool Pages::mapAgain(Extent extent) const {
  const Grains unit = grainsOf(systemBytes());
  const Grains first = extent.start / unit * unit;
  const Extent whole{first, static_cast<Grains>(roundUp(extent.end(), unit) - first)};
  if (!mapAt(addressOf(whole.start), bytesOf(whole.length))) {
    return false;
  }
  std::ranges::fill(pagesOf(whole), tierup_page{.use = kReleased});
  return true;
}

Extent Pages::freedSystemPages(Extent released) const {
  const Grains unit = grainsOf(systemBytes());
  Grains first = released.start;
  Grains end = released.end();
  while (first % unit != 0 && first > kPageGrains && isGone(pageAt(first - kPageGrains))) {
    first -= kPageGrains;
  }
  while (end % unit != 0 && isGone(pageAt(end))) {
    end += kPageGrains;
  }
  return Extent{first, end - first}.wholePages(unit);
}

void Pages::release(Extent extent) {
  std::ranges::fill(pagesOf(extent), tierup_page{.use = kReleased});
  resident_ -= extent.length / kPageGrains;
  uint32_t count = count_;
  while (count > 1 && isGone(pages[count - 1])) {
    --count;
  }
  count = roundUp(count, systemBytes() / TIERUP_PAGE_BYTES);
  if (count != count_ &&
      munmap(addressOf(count * kPageGrains), bytesOf((count_ - count) * kPageGrains)) == 0) {
    setCount(count);
    return;
  }
  extent = freedSystemPages(extent);
  // A limit on address space counts a gap that stays mapped, but each other one splits the mapping.
  constexpr size_t kMostGaps = 1024;
  if (bytesOf(extent.length) >= std::max(kHugePageBytes, mappedBytes() / kMostGaps) &&
      munmap(addressOf(extent.start), bytesOf(extent.length)) == 0) {
    std::ranges::fill(pagesOf(extent), tierup_page{.use = kUnmapped});
    return;
  }
  // Or the system would fill the gap again, to make a huge page of it.
  if (hasHugePages_) {
    madvise(start, mappedBytes(), MADV_NOHUGEPAGE);
    hasHugePages_ = false;
  }
  madvise(addressOf(extent.start), bytesOf(extent.length), MADV_DONTNEED);
}

}  // namespace tierup::lua

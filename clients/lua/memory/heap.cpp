#include "clients/lua/memory/heap.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace tierup::lua {
namespace {

/// The pool does not grow for a block this large: malloc can move it without a copy.
constexpr size_t kLargeBytes = size_t{128} << 10U;
/// What may be idle: a share of the peak, and an amount that the process's heaps divide.
constexpr size_t kIdleFraction = 18;
constexpr size_t kIdleBytes = size_t{1} << 20U;
/// The unit of growth, and of making room.
constexpr size_t kStepFraction = 128;
constexpr size_t kSmallestStep = size_t{128} << 10U;
/// The pool may grow by this much, or by this share, beside what malloc holds idle.
constexpr size_t kTrimBytes = size_t{2} << 20U;
constexpr size_t kTrimFraction = 32;
/// What the recent peak loses with each cycle.
constexpr size_t kDecayFraction = 16;

/// No hole would do.
constexpr Grains kNoBlock = UINT32_MAX;

std::atomic<int> heapCount;
/// Of all heaps, as of each one's latest collection.
std::atomic<size_t> allInUse;
std::atomic<size_t> allIdle;

size_t allowedFor(size_t inUse) {
  return inUse + (inUse / kIdleFraction) + (kIdleBytes / heapCount);
}

/// The system calls of a heap are not the program's.
struct KeptErrno {
  ~KeptErrno() { errno = saved; }
  const int saved = errno;
};

}  // namespace

Heap::Heap(global_State* g) : g_(g), outside_(gettotalbytes(g)), mostOutside_(outside_) {
  ++heapCount;
  setOpen(true);
}

Heap::~Heap() {
  --heapCount;
  publish(0, 0);
}

int Heap::count() { return heapCount; }

void Heap::noticeFree(const void* block, size_t size) {
  tierup_page& page = pageAt(placeOf(block));
  if (page.use == kMixed) {
    page.frees_to_go = 1;
    holes_.add({placeOf(block), grainsOf(size)});
  } else {
    classes_.relist(page);
  }
}

bool Heap::refillSlowly(size_t sizeClass) {
  if (!isTight_ && classes_.refillFromNewPage(sizeClass)) {
    return true;
  }
  // Whole pages are then left for the blocks that fit nowhere else.
  if (isTight_ || isRefused_ || !hasRoomFor(TIERUP_PAGE_BYTES)) {
    const Grains block = sizeClass + 1;
    const auto hasScrap = [&] {
      const Extent hole = holes_.findFit(block);
      return hole.length != 0 && hole.wholePages().length == 0;
    };
    if (!hasScrap()) {
      makeRoom(TIERUP_PAGE_BYTES, block);
    }
    if (hasScrap()) {
      return classes_.refillFromHole(sizeClass);
    }
  }
  return classes_.refillFromNewPage(sizeClass) ||
         (grow(TIERUP_PAGE_BYTES) && classes_.refillFromNewPage(sizeClass));
}

void* Heap::takeHole(size_t size) {
  const Extent extent = size < kMostBytes ? holes_.take(grainsOf(size)) : Extent{};
  return extent.length != 0 ? addressOf(extent.start) : nullptr;
}

void* Heap::allocate(size_t size) {
  if (size <= TIERUP_LARGEST_SMALL) {
    void* block = tierup_pool_take(this, size);
    return block != nullptr ? block : callAllocator(nullptr, 0, size);
  }
  void* block = takeHole(size);
  const bool isLarge = size >= kLargeBytes;
  if (const size_t growth = isLarge ? growthOutside(size) : size;
      block == nullptr && size < kMostBytes && !hasRoomFor(growth)) {
    makeRoom(growth, grainsOf(size));
    block = takeHole(size);
  }
  if (block == nullptr && !isLarge && grow(size)) {
    block = takeHole(size);
  }
  if (block == nullptr) {
    block = callAllocator(nullptr, 0, size);
  }
  // Under a limit on address space, released pages still count, and only the pool can use them.
  if (block == nullptr && size < kMostBytes) {
    for (Extent run; (run = reclaim(run.end(), 1, kMostBytes)).length != 0;) {
      holes_.add(run);
    }
    block = takeHole(size);
  }
  return block;
}

bool Heap::resizeInPlace(void* block, size_t oldSize, size_t size) {
  if (std::min(oldSize, size) <= TIERUP_LARGEST_SMALL || size >= kMostBytes) {
    return false;
  }
  const Extent old{placeOf(block), grainsOf(oldSize)};
  const Grains length = grainsOf(size);
  if (length < old.length) {
    holes_.add({old.start + length, old.length - length});
  }
  return length <= old.length || holes_.takeAt({old.end(), length - old.length});
}

void* Heap::reallocate(void* block, size_t oldSize, size_t size) {
  if (!owns(block)) {
    return block == nullptr && size != 0 && isOpen() ? allocate(size)
                                                     : callAllocator(block, oldSize, size);
  }
  if (!isOpen()) {
    return passToHost(block, oldSize, size);
  }
  if (resizeInPlace(block, oldSize, size)) {
    return block;
  }
  void* fresh = size != 0 ? allocate(size) : nullptr;
  if (fresh != nullptr) {
    std::memcpy(fresh, block, std::min(oldSize, size));
  }
  if (fresh != nullptr || size == 0) {
    tierup_pool_give(this, block, oldSize);
  }
  return fresh;
}

void* Heap::callAllocator(void* block, size_t oldSize, size_t size) {
  const size_t had = block != nullptr ? oldSize : 0;
  if (const size_t growth = size > had && size < kMostBytes ? growthOutside(size - had) : 0;
      growth != 0 && !hasRoomFor(growth)) {
    makeRoom(growth, kNoBlock);
  }
  void* fresh = g_->frealloc(g_->ud, block, oldSize, size);
  // A limit may have room for it once the pool's end is unmapped. A host's refusal stands.
  if (fresh == nullptr && size != 0 && isOpen()) {
    releaseDownTo(0);
    fresh = g_->frealloc(g_->ud, block, oldSize, size);
  }
  if (fresh != nullptr || size == 0) {
    // A buffer that was made before the heap was is not in Lua's count.
    outside_ = outside_ - std::min(outside_, had) + size;
    mostOutside_ = std::max(mostOutside_, outside_);
  } else {
    // They have counted the block.
    peak_ = ceiling_ = 0;
    futile_ = {};
  }
  return fresh;
}

// The host's allocator takes the block for one of the default's, so it gets a twin from malloc.
void* Heap::passToHost(void* block, size_t oldSize, size_t size) {
  void* twin = std::malloc(oldSize);
  void* fresh = nullptr;
  if (twin != nullptr) {
    std::memcpy(twin, block, std::min(oldSize, size));
    outside_ += oldSize;
    fresh = callAllocator(twin, oldSize, size);
    if (fresh == nullptr && size != 0) {
      outside_ -= oldSize;
      std::free(twin);
    }
  }
  if (fresh != nullptr || size == 0) {
    tierup_pool_give(this, block, oldSize);
  }
  return fresh;
}

size_t Heap::growthOutside(size_t size) const {
  return std::max(outside_ + size, mostOutside_) - mostOutside_;
}

size_t Heap::step() const { return std::max(footprint() / kStepFraction, kSmallestStep); }

size_t Heap::countBytesInUse() const {
  return residentBytes() - holes_.bytes() - classes_.countIdleBytes() + outside_;
}

void Heap::updatePeak(size_t inUse) {
  peak_ = std::max(peak_, inUse);
  ceiling_ = allowedFor(peak_);
}

void Heap::makeRoom(size_t size, Grains block) {
  if (block >= futile_.block && footprint() + size <= futile_.footprint) {
    return;
  }
  updatePeak(countBytesInUse() + size);
  if (!hasRoomFor(size)) {
    trimMalloc();
  }
  isTight_ = isRefused_ || !hasRoomFor(size);
  const size_t wanted = std::max(step(), 2 * size);
  if (isTight_ && block != kNoBlock && classes_.dissolve(block, wanted) >= wanted &&
      holes_.findFit(block).length != 0) {
    return;
  }
  if (isTight_ && block > grainsOf(TIERUP_LARGEST_SMALL)) {
    releaseDownTo(ceiling_ - std::min(ceiling_, size + step()));
  }
  futile_ = {block, footprint() + size + step()};
}

void Heap::trimMalloc() {
  if (mostOutside_ - outside_ >= step()) {
    const KeptErrno kept;
    malloc_trim(0);
    mostOutside_ = outside_;
  }
}

void Heap::trimOthers() {
  residentAtTrim_ = std::min(residentAtTrim_, residentBytes());
  if (residentBytes() - residentAtTrim_ >= std::max(kTrimBytes, residentAtTrim_ / kTrimFraction)) {
    malloc_trim(0);
    mostOutside_ = outside_;
    residentAtTrim_ = residentBytes();
  }
}

void Heap::releaseDownTo(size_t goal) {
  const KeptErrno kept;
  while (footprint() > goal) {
    const Extent extent =
        holes_.takeLastPages(grainsOf(std::min(footprint() - goal, holes_.bytes())));
    if (extent.length == 0) {
      return;
    }
    release(extent);
  }
}

bool Heap::grow(size_t size) {
  const KeptErrno kept;
  trimOthers();
  const size_t wanted = step();
  size_t gained = 0;
  for (Extent run; gained < wanted && (run = reclaim(run.end(), size, wanted)).length != 0;) {
    holes_.add(run);
    gained += bytesOf(run.length);
  }
  isRefused_ = isRefused_ || isStrandedElsewhere();
  if (gained < wanted && !isRefused_) {
    if (!hasRoomFor(kHugePageBytes)) {
      updatePeak(countBytesInUse());
    }
    const Extent added = extend(size, wanted, ceiling_ - std::min(ceiling_, footprint()));
    isRefused_ = added.length == 0;
    if (!isRefused_) {
      holes_.add(added);
    }
  }
  return gained != 0 || !isRefused_;
}

// The host's malloc cannot use what is idle here, so what the state has long not needed goes back.
void Heap::atHighTide() {
  const size_t inUse = countBytesInUse();
  updatePeak(inUse);
  recentPeak_ = std::max(inUse, recentPeak_ - (recentPeak_ / kDecayFraction));
  if (residentBytes() > 2 * allowedFor(recentPeak_)) {
    releaseDownTo(allowedFor(recentPeak_) + (mostOutside_ - outside_));
  }
  publish(inUse, residentBytes() + outside_ - inUse);
  isTight_ = isRefused_ = false;
  futile_ = {};
}

void Heap::shrink() {
  const size_t inUse = countBytesInUse();
  releaseDownTo(allowedFor(inUse) + (mostOutside_ - outside_));
  publish(inUse, residentBytes() + outside_ - inUse);
}

void Heap::publish(size_t inUse, size_t idle) {
  allInUse += inUse - std::exchange(publishedInUse_, inUse);
  allIdle += idle - std::exchange(publishedIdle_, idle);
}

// The space between another state's survivors serves only that state. What malloc has serves all.
bool Heap::isStrandedElsewhere() const {
  constexpr size_t kStrandedFraction = 8;
  return allIdle - publishedIdle_ > (2 * kIdleBytes) + (allInUse / kStrandedFraction);
}

}  // namespace tierup::lua

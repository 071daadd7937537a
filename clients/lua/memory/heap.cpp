#include "clients/lua/memory/heap.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

namespace tierup::lua {
namespace {

/// The heap does not grow for a block this large: malloc can move it without a copy.
constexpr size_t kLargeBytes = size_t{128} << 10U;
/// What may be idle: a share of the peak, and an amount that the process's heaps divide.
constexpr size_t kIdleFraction = 21;
constexpr size_t kIdleBytes = size_t{1} << 20U;
/// The unit of growth, and of making room.
constexpr size_t kStepFraction = 128;
constexpr size_t kSmallestStep = size_t{128} << 10U;
/// The heap may grow by this much, or by this share, beside what malloc holds idle.
constexpr size_t kTrimBytes = size_t{2} << 20U;
constexpr size_t kTrimFraction = 32;
/// What the recent peak loses with each cycle.
constexpr size_t kDecayFraction = 16;

/// No hole would do.
constexpr Grains kNoBlock = UINT32_MAX;

std::atomic<int> heapCount;

size_t allowedFor(size_t inUse) {
  return inUse + (inUse / kIdleFraction) + (kIdleBytes / heapCount);
}

/// The system calls of a heap are not the program's.
struct KeptErrno {
  ~KeptErrno() { errno = saved; }
  const int saved = errno;
};

}  // namespace

Pool::Pool(Heap& shared, Holes& holes, global_State* state, uint32_t number)
    : tierup_pool{.start = shared.start, .pages = shared.pages},
      g(state),
      heap(shared.shared_from_this()),
      classes(shared, holes, cursors, number) {}

Heap::Heap() { ++heapCount; }

Heap::~Heap() { --heapCount; }

std::unique_ptr<Pool> Heap::newPool(global_State* g) {
  const auto number = static_cast<uint32_t>(std::ranges::find(pools_, nullptr) - pools_.begin());
  pools_.resize(std::max<size_t>(pools_.size(), number + 1));
  auto pool = std::make_unique<Pool>(*this, holes_, g, number);
  pools_[number] = pool.get();
  return pool;
}

void Heap::remove(Pool& pool) {
  *std::ranges::find(pools_, &pool) = nullptr;
  pool.classes.flush();
  setOutside(pool, 0);
  // The last one takes the heap with it, unless another joins in that moment.
  if (pool.heap.use_count() > 1) {
    shrink(pool);
  }
}

void Heap::setOpen(Pool& pool, bool isOpen) {
  if (isOpen != pool.isOpen()) {
    pool.largest = isOpen ? TIERUP_LARGEST_SMALL : 0;
    setOutside(pool, isOpen && pool.peak == 0 ? gettotalbytes(pool.g) : 0);
    pool.peak = std::max<size_t>(pool.peak, gettotalbytes(pool.g));
  }
}

void Heap::setOutside(Pool& pool, size_t bytes) {
  outside_ += bytes - pool.outside;
  pool.outside = bytes;
  mostOutside_ = std::max(mostOutside_, outside_);
}

bool Heap::refill(Pool& pool, size_t sizeClass) {
  SizeClasses& classes = pool.classes;
  const Grains block = sizeClass + 1;
  if (!classes.hasPages()) {
    if (holes_.findFit(block).length == 0) {
      makeRoom(TIERUP_PAGE_BYTES, block);
    }
    return classes.refillFromHole(sizeClass) ||
           (grow(TIERUP_PAGE_BYTES) && classes.refillFromHole(sizeClass));
  }
  if (classes.refillFromOwnPage(sizeClass) || (!isTight_ && classes.refillFromNewPage(sizeClass))) {
    return true;
  }
  // Whole pages are then left for the blocks that fit nowhere else.
  if (isTight_ || isRefused_ || !hasRoomFor(TIERUP_PAGE_BYTES)) {
    const auto hasScrap = [&] {
      const Extent hole = holes_.findFit(block);
      return hole.length != 0 && hole.wholePages().length == 0;
    };
    if (!hasScrap()) {
      makeRoom(TIERUP_PAGE_BYTES, block);
    }
    if (hasScrap()) {
      return classes.refillFromHole(sizeClass);
    }
  }
  return classes.refillFromNewPage(sizeClass) ||
         (grow(TIERUP_PAGE_BYTES) && classes.refillFromNewPage(sizeClass));
}

void* Heap::takeHole(size_t size) {
  const Extent extent = size < kMostBytes ? holes_.take(grainsOf(size)) : Extent{};
  return extent.length != 0 ? addressOf(extent.start) : nullptr;
}

void* Heap::allocate(Pool& pool, size_t size) {
  if (size <= TIERUP_LARGEST_SMALL) {
    const size_t sizeClass = grainsOf(size) - 1;
    return pool.cursors[sizeClass].free != 0 || pool.classes.refillFromSupply(sizeClass) ||
                   refill(pool, sizeClass)
               ? tierup_pool_take(&pool, size)
               : callAllocator(pool, nullptr, 0, size);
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
    block = callAllocator(pool, nullptr, 0, size);
  }
  // Under a limit on address space, released pages still count, and only the heap can use them.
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

void* Heap::reallocate(Pool& pool, void* block, size_t oldSize, size_t size) {
  if (!owns(block)) {
    return block == nullptr && size != 0 ? allocate(pool, size)
                                         : callAllocator(pool, block, oldSize, size);
  }
  if (resizeInPlace(block, oldSize, size)) {
    return block;
  }
  void* fresh = size != 0 ? allocate(pool, size) : nullptr;
  if (fresh != nullptr) {
    std::memcpy(fresh, block, std::min(oldSize, size));
  }
  if (fresh != nullptr || size == 0) {
    give(pool, block, oldSize);
  }
  return fresh;
}

void* Heap::callAllocator(Pool& pool, void* block, size_t oldSize, size_t size) {
  const size_t had = block != nullptr ? oldSize : 0;
  if (const size_t growth = size > had && size < kMostBytes ? growthOutside(size - had) : 0;
      growth != 0 && !hasRoomFor(growth)) {
    makeRoom(growth, kNoBlock);
  }
  void* fresh = pool.g->frealloc(pool.g->ud, block, oldSize, size);
  // A limit may have room for it once the heap's end is unmapped.
  if (fresh == nullptr && size != 0) {
    releaseDownTo(0);
    fresh = pool.g->frealloc(pool.g->ud, block, oldSize, size);
  }
  if (fresh != nullptr || size == 0) {
    // A buffer that was made before the pool was is not in Lua's count.
    setOutside(pool, pool.outside - std::min(pool.outside, had) + size);
  } else {
    // They have counted the block.
    peak_ = ceiling_ = 0;
    futile_ = {};
  }
  return fresh;
}

size_t Heap::growthOutside(size_t size) const {
  return std::max(outside_ + size, mostOutside_) - mostOutside_;
}

size_t Heap::step() const { return std::max(footprint() / kStepFraction, kSmallestStep); }

size_t Heap::countBytesInUse() const {
  size_t idle = holes_.bytes();
  for (const tierup_page& page : all()) {
    idle += SizeClasses::idleBytesOf(page);
  }
  return residentBytes() - idle + outside_;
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
  if (isTight_ && block != kNoBlock && dissolve(block, wanted) >= wanted &&
      holes_.findFit(block).length != 0) {
    return;
  }
  if (isTight_ && block > grainsOf(TIERUP_LARGEST_SMALL)) {
    releaseDownTo(ceiling_ - std::min(ceiling_, size + step()));
  }
  futile_ = {block, footprint() + size + step()};
}

size_t Heap::dissolve(Grains block, size_t wanted) {
  size_t gained = 0;
  for (tierup_page& page : all()) {
    if (gained >= wanted) {
      break;
    }
    // Another thread may be freeing blocks there.
    if (const size_t idle = SizeClasses::idleBytesOf(page);
        idle != 0 && pools_[page.owner]->thread == __builtin_thread_pointer() &&
        SizeClasses::hasRoomFor(page, block)) {
      pools_[page.owner]->classes.dissolve(page);
      gained += idle;
    }
  }
  return gained;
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

bool Heap::isLookDue(const Pool& pool) {
  constexpr size_t kLookFraction = 8;
  collectedSinceLook_ += pool.peak + kIdleBytes;
  const bool isDue = collectedSinceLook_ >= residentBytes() / kLookFraction;
  collectedSinceLook_ = isDue ? 0 : collectedSinceLook_;
  return isDue;
}

void Heap::noteIdle(size_t inUse) {
  hasSpareRoom_ = residentBytes() + outside_ > allowedFor(inUse) + kIdleBytes;
}

// The host's malloc cannot use what is idle here, so what has long not been needed goes back.
void Heap::atHighTide(Pool& pool) {
  pool.peak = std::max<size_t>(pool.peak, gettotalbytes(pool.g));
  if (!isLookDue(pool)) {
    return;
  }
  const size_t inUse = countBytesInUse();
  updatePeak(inUse);
  recentPeak_ = std::max(inUse, recentPeak_ - (recentPeak_ / kDecayFraction));
  if (residentBytes() > 2 * allowedFor(recentPeak_)) {
    releaseDownTo(allowedFor(recentPeak_) + (mostOutside_ - outside_));
  }
  noteIdle(inUse);
  isTight_ = isRefused_ = false;
  futile_ = {};
}

void Heap::shrink(const Pool& pool) {
  if (isLookDue(pool)) {
    const size_t inUse = countBytesInUse();
    releaseDownTo(allowedFor(inUse) + (mostOutside_ - outside_));
    noteIdle(inUse);
  }
}

}  // namespace tierup::lua

#include "clients/lua/runtime/pool.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <new>

#include "clients/lua/lua_core.h"
#include "clients/lua/profile/builtins.h"

namespace tierup::lua {
namespace {

constexpr size_t kClasses = TIERUP_LARGEST_BLOCK / TIERUP_GRAIN;
/// Address space only. Past it, and past this many states, blocks come from the allocator.
constexpr size_t kReservedBytes = size_t{16} << 30U;
constexpr int kMostPools = 256;
constexpr size_t kPages = kReservedBytes / TIERUP_PAGE_BYTES;
constexpr size_t kHugePage = size_t{2} << 20U;
/// A page is used again once this share of it is free: fewer blocks would be too scattered.
constexpr int kReuseFraction = 12;
/// Page 0 is never used.
constexpr uint32_t kNoPage = 0;

using Bitmap = std::array<uint64_t, TIERUP_PAGE_WORDS>;

constexpr int capacityOf(size_t sizeClass) {
  return static_cast<int>(TIERUP_PAGE_BYTES / TIERUP_GRAIN / (sizeClass + 1));
}
constexpr int reuseCountOf(size_t sizeClass) {
  return (capacityOf(sizeClass) / kReuseFraction) + 1;
}

constexpr auto kEmptyPages = [] {
  std::array<Bitmap, kClasses> bitmaps{};
  for (size_t sizeClass = 0; sizeClass < kClasses; ++sizeClass) {
    for (int block = 0; block < capacityOf(sizeClass); ++block) {
      const size_t grain = block * (sizeClass + 1);
      bitmaps[sizeClass][grain / 64] |= uint64_t{1} << (grain % 64);
    }
  }
  return bitmaps;
}();

std::atomic<int> poolCount;

class Pool : public tierup_pool {
 public:
  /// The pool itself, its page table, then its pages.
  static constexpr size_t kTableBytes = (kPages * sizeof(tierup_page)) + kHugePage;
  static constexpr size_t kMappedBytes = kTableBytes + kHugePage + kReservedBytes;

  explicit Pool(const global_State* g) : tierup_pool{}, g_(g) {
    pages = reinterpret_cast<tierup_page*>(this + 1);
    start = reinterpret_cast<char*>(this) + kTableBytes;
    start += -reinterpret_cast<uintptr_t>(start) % kHugePage;
    bytes = kReservedBytes;
    largest = TIERUP_LARGEST_BLOCK;
    // A small heap is not worth a huge page.
    madvise(start + kHugePage, bytes - kHugePage, MADV_HUGEPAGE);
  }

  bool refill(size_t sizeClass) {
    Supply& supply = supplies_[sizeClass];
    if (supply.wordsLeft == 0 && !takePage(sizeClass)) {
      return false;
    }
    const size_t word = std::countr_zero(supply.wordsLeft);
    supply.wordsLeft &= supply.wordsLeft - 1;
    cursors[sizeClass] = {supply.free[word], supply.start + (word * TIERUP_WORD_BYTES)};
    return true;
  }

  void relist(tierup_page& page) {
    uint32_t& partial = supplies_[page.size_class].partial;
    if (page.is_listed == 0) {
      push(partial, page);
      page.is_listed = 1;
      page.frees_to_go = capacityOf(page.size_class) - reuseCountOf(page.size_class);
    } else {
      unlink(partial, page);
      push(empty_, page);
      ++emptyCount_;
    }
  }

  /// The allocator cannot use our empty pages, so they go back before the process grows.
  void makeRoomFor(size_t size) {
    const size_t wanted = gettotalbytes(g_) + size;
    peak_ = std::max(peak_, wanted);
    const int savedErrno = errno;
    while (wanted + (emptyCount_ * TIERUP_PAGE_BYTES) > peak_ + kHugePage) {
      tierup_page& page = pages[empty_];
      unlink(empty_, page);
      --emptyCount_;
      madvise(startOf(page), TIERUP_PAGE_BYTES, MADV_DONTNEED);
      push(released_, page);
    }
    errno = savedErrno;
  }

 private:
  struct Supply {
    /// The blocks that were free in the page that was taken last.
    Bitmap free;
    char* start;
    uint32_t wordsLeft;
    /// The pages with enough free blocks.
    uint32_t partial;
  };

  [[nodiscard]] char* startOf(const tierup_page& page) const {
    return start + ((&page - pages) * TIERUP_PAGE_BYTES);
  }

  void push(uint32_t& list, tierup_page& page) {
    page.previous = kNoPage;
    page.next = list;
    list = pages[page.next].previous = &page - pages;
  }

  void unlink(uint32_t& list, const tierup_page& page) {
    (page.previous == kNoPage ? list : pages[page.previous].next) = page.next;
    pages[page.next].previous = page.previous;
  }

  /// Null if there is none.
  tierup_page* takeEmptyPage() {
    if (empty_ != kNoPage) {
      --emptyCount_;
    } else {
      peak_ = std::max<size_t>(peak_, gettotalbytes(g_));
    }
    uint32_t& list = empty_ != kNoPage ? empty_ : released_;
    if (list == kNoPage) {
      return unused_ < kPages ? &pages[unused_++] : nullptr;
    }
    tierup_page* page = &pages[list];
    unlink(list, *page);
    return page;
  }

  bool takePage(size_t sizeClass) {
    Supply& supply = supplies_[sizeClass];
    tierup_page* page = supply.partial != kNoPage ? &pages[supply.partial] : takeEmptyPage();
    if (page == nullptr) {
      return false;
    }
    if (supply.partial != kNoPage) {
      unlink(supply.partial, *page);
      std::ranges::copy(page->free, supply.free.begin());
    } else {
      supply.free = kEmptyPages[sizeClass];
    }
    *page = {.frees_to_go = static_cast<uint16_t>(reuseCountOf(sizeClass)),
             .size_class = static_cast<uint8_t>(sizeClass)};
    supply.start = startOf(*page);
    for (size_t word = 0; word < supply.free.size(); ++word) {
      supply.wordsLeft |= supply.free[word] != 0 ? 1U << word : 0;
    }
    return true;
  }

  const global_State* g_;
  std::array<Supply, kClasses> supplies_{};
  uint32_t empty_ = kNoPage;
  uint32_t released_ = kNoPage;
  uint32_t unused_ = kNoPage + 1;
  size_t emptyCount_ = 0;
  /// The most bytes that the state has had in use.
  size_t peak_ = 0;
};

/// A reservation would count against these limits.
bool hasAddressSpace() {
  return std::ranges::all_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
  });
}

Pool* poolOf(const global_State* g) {
  return g->pool != &tierup_no_pool ? static_cast<Pool*>(g->pool) : nullptr;
}

}  // namespace
}  // namespace tierup::lua

using namespace tierup::lua;

const tierup_pool tierup_no_pool{};

int tierup_pool_refill(tierup_pool* pool, size_t sizeClass) {
  return static_cast<Pool*>(pool)->refill(sizeClass) ? 1 : 0;
}

void tierup_pool_relist(tierup_pool* pool, tierup_page* page) {
  static_cast<Pool*>(pool)->relist(*page);
}

void* tierup_reallocate(global_State* g, void* block, size_t oldSize, size_t size) {
  tierup_pool* pool = g->pool;
  if (size > TIERUP_LARGEST_BLOCK && pool->largest != 0) {
    poolOf(g)->makeRoomFor(size);
  }
  if (reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(pool->start) >=
      pool->bytes) {
    return g->frealloc(g->ud, block, oldSize, size);
  }
  void* fresh = tierup_pool_take(pool, size);
  if (size != 0) {
    fresh = fresh != nullptr ? fresh : g->frealloc(g->ud, nullptr, 0, size);
    if (fresh == nullptr) {
      return nullptr;
    }
    memcpy(fresh, block, std::min(oldSize, size));
  }
  tierup_pool_give(pool, block);
  return fresh;
}

void tierup_pool_start(global_State* g) {
  if (g->frealloc != defaultAllocator() || poolOf(g) != nullptr || !hasAddressSpace()) {
    return;
  }
  void* memory = ++poolCount > kMostPools
                     ? MAP_FAILED
                     : mmap(nullptr, Pool::kMappedBytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    --poolCount;
  } else {
    g->pool = new (memory) Pool(g);
  }
}

void tierup_pool_stop(global_State* g) {
  if (Pool* pool = poolOf(g)) {
    pool->largest = 0;
  }
}

void tierup_pool_destroy(global_State* g) {
  if (Pool* pool = poolOf(g)) {
    munmap(pool, Pool::kMappedBytes);
    --poolCount;
  }
}

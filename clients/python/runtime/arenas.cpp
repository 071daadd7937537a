#include "clients/python/runtime/arenas.h"

#include <sys/mman.h>

#include <atomic>

#include "clients/python/vm/cpython.h"

namespace tierup::python {
namespace {

constexpr size_t kHugePageBytes = size_t{2} * ARENA_SIZE;
constexpr int kOrdinaryArenas = 2;

PyObjectArenaAllocator stock;
/// The other half of the latest huge page. Subinterpreters allocate with no common lock.
std::atomic<char*> spare = nullptr;
std::atomic<int> arenas = 0;

char* mapHugePage() {
  void* mapped =
      mmap(nullptr, 2 * kHugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    return nullptr;
  }
  auto* first = static_cast<char*>(mapped);
  // The last place that fits, so that the next page comes to lie right below it.
  char* page = first + kHugePageBytes - (reinterpret_cast<uintptr_t>(first) % kHugePageBytes);
  munmap(first, page - first);
  munmap(page + kHugePageBytes, first + kHugePageBytes - page);
  madvise(page, kHugePageBytes, MADV_HUGEPAGE);
  return page;
}

void* allocate(void* context, size_t bytes) {
  if (bytes != ARENA_SIZE || ++arenas <= kOrdinaryArenas) {
    return stock.alloc(context, bytes);
  }
  if (char* half = spare.exchange(nullptr)) {
    return half;
  }
  char* page = mapHugePage();
  if (char* other = page != nullptr ? spare.exchange(page + ARENA_SIZE) : nullptr) {
    munmap(other, ARENA_SIZE);
  }
  return page != nullptr ? page : stock.alloc(context, bytes);
}

}  // namespace

void useHugeArenas() {
  PyObjectArenaAllocator& current = runtime(&Runtime::allocators).obj_arena;
  stock = current;
  current.alloc = allocate;
}

}  // namespace tierup::python

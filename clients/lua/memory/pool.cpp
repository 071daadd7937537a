// When a state gets a pool in its thread's heap, and the calls that Lua makes to it.
#include "clients/lua/memory/pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "clients/lua/memory/locked.h"
#include "clients/lua/memory/sanitizer.h"
#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {
namespace {

/// A state that makes fewer requests than this is not worth the system calls.
constexpr uint32_t kRequestsBeforePool = 4096;
/// Only so many small states get pages of their own.
constexpr int kMostSmallStates = 8;
constexpr lu_mem kSmallStateBytes = lu_mem{4} << 20U;

std::atomic<int> statesWithPages;

/// A `thread_local` would be destroyed before the host's last handlers have run their states.
std::weak_ptr<Heap>& heapOfThread() {
  using Link = std::weak_ptr<Heap>;
  static const pthread_key_t kKey = [] {
    pthread_key_t key = 0;
    if (pthread_key_create(&key, [](void* link) { delete static_cast<Link*>(link); }) != 0) {
      throw std::bad_alloc();
    }
    return key;
  }();
  if (void* link = pthread_getspecific(kKey)) {
    return *static_cast<Link*>(link);
  }
  auto link = std::make_unique<Link>();
  if (pthread_setspecific(kKey, link.get()) != 0) {
    throw std::bad_alloc();
  }
  return *link.release();
}

bool hasDefaultAllocator(const global_State* g) {
  static const lua_Alloc allocator = [] {
    const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
    return state != nullptr ? lua_getallocf(state.get(), nullptr) : nullptr;
  }();
  return g->frealloc == allocator;
}

bool deservesPages(const global_State* g) {
  return statesWithPages < kMostSmallStates || gettotalbytes(g) > kSmallStateBytes;
}

void considerPages(Pool& pool) {
  if (!pool.classes.hasPages() && deservesPages(pool.g)) {
    pool.classes.allowPages();
    statesWithPages += pool.classes.hasPages() ? 1 : 0;
  }
}

/// Null if malloc serves the state as well.
std::unique_ptr<Pool> newPool(global_State* g) try {
  std::shared_ptr<Heap> heap = heapOfThread().lock();
  if (heap == nullptr && deservesPages(g)) {
    heapOfThread() = heap = std::make_shared<Heap>();
  }
  if (heap == nullptr) {
    return nullptr;
  }
  const auto locked = lock(*heap);
  return heap->hasSpareRoom() || deservesPages(g) ? heap->newPool(g) : nullptr;
} catch (const std::bad_alloc&) {
  return nullptr;
}

/// A sanitizer checks only the blocks of malloc, and looks for pointers only there.
void considerPool(global_State* g) {
  const int savedErrno = errno;
  if (Pool* pool =
          !tierup_is_sanitized() && hasDefaultAllocator(g) ? newPool(g).release() : nullptr) {
    considerPages(*pool);
    Locked(*pool)->setOpen(*pool, true);
    g->pool = pool;
  }
  errno = savedErrno;
}

/// The host's allocator takes a block of the heap for one of the default's, so it gets a twin from
/// malloc.
void* passToHost(Pool& pool, void* block, size_t oldSize, size_t size) {
  const global_State* g = pool.g;
  if (!Locked(pool)->owns(block)) {
    return g->frealloc(g->ud, block, oldSize, size);
  }
  void* twin = std::malloc(oldSize);
  void* fresh = nullptr;
  if (twin != nullptr) {
    std::memcpy(twin, block, std::min(oldSize, size));
    fresh = g->frealloc(g->ud, twin, oldSize, size);
    if (fresh == nullptr && size != 0) {
      std::free(twin);
    }
  }
  if (fresh != nullptr || size == 0) {
    tierup_pool_give(&pool, block, oldSize);
  }
  return fresh;
}

[[gnu::noinline]] bool refillFromHeap(Pool& pool, size_t sizeClass) {
  considerPages(pool);
  return Locked(pool)->refill(pool, sizeClass);
}

}  // namespace

int countStatesWithPages() { return statesWithPages; }

}  // namespace tierup::lua

using namespace tierup::lua;

const tierup_pool tierup_no_pool{};

int tierup_pool_refill(tierup_pool* pool, size_t sizeClass) {
  Pool& own = *static_cast<Pool*>(pool);
  if (!own.classes.refillFromSupply(sizeClass) && !refillFromHeap(own, sizeClass)) {
    return 0;
  }
  // Well below what a block saves over `malloc` and `free`.
  constexpr uint32_t kSavedNanoseconds = 6;
  constexpr uint32_t kBatch = 4096;
  pool->blocks += std::popcount(pool->cursors[sizeClass].free);
  if (pool->blocks >= kBatch) {
    tierup_add_savings(std::exchange(pool->blocks, 0) * kSavedNanoseconds);
  }
  return 1;
}

void tierup_pool_give(tierup_pool* pool, const void* block, size_t size) {
  Pool& own = *static_cast<Pool*>(pool);
  Locked(own)->give(own, block, size);
}

void* tierup_reallocate(global_State* g, void* block, size_t oldSize, size_t size) {
  // Lua resizes the empty array of each table whose hash part grows.
  if (block == nullptr && size == 0 && g->pool->largest != 0) {
    return nullptr;
  }
  if (Pool::of(g) == nullptr && size != 0 && ++g->requests % kRequestsBeforePool == 0) {
    considerPool(g);
  }
  Pool* pool = Pool::of(g);
  if (pool == nullptr) {
    return g->frealloc(g->ud, block, oldSize, size);
  }
  return pool->isOpen() ? Locked(*pool)->reallocate(*pool, block, oldSize, size)
                        : passToHost(*pool, block, oldSize, size);
}

void* tierup_resize_buffer(lua_State* L, void* block, size_t oldSize, size_t size) {
  return tierup_reallocate(G(L), block, oldSize, size);
}

void tierup_allocator_changed(global_State* g) {
  if (Pool* pool = Pool::of(g)) {
    tierup_recall_loan(g);
    tierup_close_nursery(pool);
    const bool isOpen = hasDefaultAllocator(g);
    Locked(*pool)->setOpen(*pool, isOpen);
  }
}

void tierup_pool_at_high_tide(global_State* g) {
  if (Pool* pool = Pool::of(g)) {
    Locked(*pool)->atHighTide(*pool);
  }
}

void tierup_pool_shrink(global_State* g) {
  if (Pool* pool = Pool::of(g)) {
    Locked(*pool)->shrink(*pool);
  }
}

void tierup_pool_destroy(global_State* g) {
  if (const std::unique_ptr<Pool> pool{Pool::of(g)}) {
    statesWithPages -= pool->classes.hasPages() ? 1 : 0;
    tierup_empty_nursery(pool.get());
    Locked(*pool)->remove(*pool);
  }
}

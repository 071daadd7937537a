// When a state gets a heap of its own, and the calls that Lua makes to it.
#include "clients/lua/memory/pool.h"

#include <bit>
#include <cerrno>
#include <memory>
#include <new>
#include <utility>

#include "clients/lua/memory/heap.h"
#include "clients/lua/memory/sanitizer.h"
#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {
namespace {

/// A state that makes fewer requests than this is not worth the system calls.
constexpr uint32_t kRequestsBeforeHeap = 4096;
/// A heap has a page for each size in use, which is much for a small state. Only a few get one.
constexpr int kMostSmallStates = 8;
constexpr lu_mem kSmallStateBytes = lu_mem{4} << 20U;

bool hasDefaultAllocator(const global_State* g) {
  static const lua_Alloc allocator = [] {
    const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
    return state != nullptr ? lua_getallocf(state.get(), nullptr) : nullptr;
  }();
  return g->frealloc == allocator;
}

/// A sanitizer checks only the blocks of malloc, and looks for pointers only there.
void considerHeap(global_State* g) {
  const int savedErrno = errno;
  if (!tierup_is_sanitized() && hasDefaultAllocator(g) &&
      (Heap::count() < kMostSmallStates || gettotalbytes(g) > kSmallStateBytes)) {
    if (Heap* heap = new (std::nothrow) Heap(g)) {
      g->pool = heap;
    }
  }
  errno = savedErrno;
}

}  // namespace
}  // namespace tierup::lua

using namespace tierup::lua;

const tierup_pool tierup_no_pool{};

int tierup_pool_refill(tierup_pool* pool, size_t sizeClass) {
  if (!static_cast<Heap*>(pool)->refill(sizeClass)) {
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

void tierup_pool_notice_free(tierup_pool* pool, const void* block, size_t size) {
  static_cast<Heap*>(pool)->noticeFree(block, size);
}

void* tierup_reallocate(global_State* g, void* block, size_t oldSize, size_t size) {
  // Lua resizes the empty array of each table whose hash part grows.
  if (block == nullptr && size == 0 && g->pool->largest != 0) {
    return nullptr;
  }
  if (Heap::of(g) == nullptr && size != 0 && ++g->requests % kRequestsBeforeHeap == 0) {
    considerHeap(g);
  }
  Heap* heap = Heap::of(g);
  return heap != nullptr ? heap->reallocate(block, oldSize, size)
                         : g->frealloc(g->ud, block, oldSize, size);
}

void* tierup_resize_buffer(lua_State* L, void* block, size_t oldSize, size_t size) {
  return tierup_reallocate(G(L), block, oldSize, size);
}

void tierup_allocator_changed(global_State* g) {
  if (Heap* heap = Heap::of(g)) {
    heap->setOpen(hasDefaultAllocator(g));
  }
}

void tierup_pool_at_high_tide(global_State* g) {
  if (Heap* heap = Heap::of(g)) {
    heap->atHighTide();
  }
}

void tierup_pool_shrink(global_State* g) {
  if (Heap* heap = Heap::of(g)) {
    heap->shrink();
  }
}

void tierup_pool_destroy(global_State* g) { delete Heap::of(g); }

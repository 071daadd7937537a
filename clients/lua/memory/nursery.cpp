#include "clients/lua/memory/nursery.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

#include "clients/lua/memory/allocation.h"
#include "clients/lua/memory/locked.h"

namespace tierup::lua {
namespace {

static_assert(sizeLclosure(0) > TIERUP_GRAIN, "an object's second grain holds its mark");

template <typename Visit>
void forEachYoungPage(Pool& pool, const Visit& visit) {
  const Locked heap(pool);
  for (const uint32_t number : pool.youngPages) {
    // It may have been emptied since, and gone to another state or to the system.
    if (number < heap->all().size() && pool.classes.hasYoung(pool.pages[number])) {
      visit(pool.pages[number]);
    }
  }
}

[[gnu::always_inline]] inline void keepParts(tierup_pool* pool, const GCObject* object) {
  if (object->tt != LUA_VTABLE || !tierup_is_young(object)) {
    return;
  }
  const Table* table = gco2t(object);
  if (table->array != nullptr) {
    leaveNursery(pool, table->array, luaH_realasize(table) * sizeof(TValue));
  }
  if (!isdummy(table)) {
    leaveNursery(pool, table->node, sizenode(table) * sizeof(Node));
  }
}

[[gnu::always_inline]] inline void list(global_State* g, GCObject* object) {
  keepParts(g->pool, object);
  object->next = std::exchange(g->allgc, object);
  leaveNursery(g->pool, reinterpret_cast<const char*>(object) + TIERUP_GRAIN, 0);
  leaveNursery(g->pool, object,
               object->tt == LUA_VTABLE ? sizeof(Table)
               : object->tt == LUA_VLCL ? sizeLclosure(gco2lcl(object)->nupvalues)
                                        : sizeof(UpVal));
}

void listMarked(Pool& pool) {
  forEachYoungPage(pool, [&](tierup_page& page) {
    const SizeClasses::Bitmap& starts = SizeClasses::blocksOf(page);
    char* before = pool.heap->addressOf(pool.heap->placeOf(page)) - TIERUP_GRAIN;
    for (size_t word = 0; word < starts.size(); ++word) {
      for (uint64_t marks = page.young[word] & ~starts[word]; marks != 0; marks &= marks - 1) {
        char* object = before + bytesOf((word * 64) + std::countr_zero(marks));
        list(pool.g, reinterpret_cast<GCObject*>(object));
      }
    }
  });
}

/// A host's allocator may be keeping count. It gets blocks from malloc with as many bytes in all.
void reportToHost(const global_State* g, size_t bytes) {
  constexpr size_t kPiece = 4096;
  for (size_t size = 0; (size = std::min(bytes, kPiece)) != 0; bytes -= size) {
    if (void* twin = std::malloc(size)) {
      g->frealloc(g->ud, twin, size, 0);
    }
  }
}

}  // namespace
}  // namespace tierup::lua

using namespace tierup::lua;

void tierup_close_nursery(tierup_pool* pool) {
  std::ranges::fill(pool->young_cursors, tierup_cursor{});
}

void tierup_empty_nursery(tierup_pool* pool) {
  Pool& own = *static_cast<Pool*>(pool);
  tierup_close_nursery(pool);
  forEachYoungPage(own, [&](tierup_page& page) { own.classes.giveYoung(page); });
  own.youngPages.clear();
  const size_t bytes = std::exchange(own.young_bytes, 0);
  own.g->GCdebt -= static_cast<l_mem>(bytes);
  if (!own.isOpen()) {
    reportToHost(own.g, bytes);
  }
}

int tierup_nursery_refill(tierup_pool* pool, size_t sizeClass) try {
  if (tierup_pool_has(pool, bytesOf(sizeClass + 1)) == 0) {
    return 0;
  }
  Pool& own = *static_cast<Pool*>(pool);
  const size_t offset = own.cursors[sizeClass].start - own.start;
  tierup_page& page = own.pages[offset / TIERUP_PAGE_BYTES];
  if (page.use == kMixed) {
    return 0;
  }
  if (page.has_young == 0) {
    // Parts that come and go bring on no collection, so a page could be added again for ever.
    if (own.youngPages.size() > 2 * own.bytes / TIERUP_PAGE_BYTES) {
      return 0;
    }
    own.youngPages.push_back(offset / TIERUP_PAGE_BYTES);
    page.has_young = 1;
  }
  own.young_cursors[sizeClass] = std::exchange(own.cursors[sizeClass], {});
  *tierup_young_word(pool, offset) |= own.young_cursors[sizeClass].free;
  return 1;
} catch (const std::bad_alloc&) {
  return 0;
}

void tierup_keep_young(global_State* g, GCObject* object) {
  keepParts(g->pool, object);
  tierup_mark_young(g->pool, object);
  object->next = reinterpret_cast<GCObject*>(TIERUP_KEPT);
}

void tierup_list_now(global_State* g, GCObject* object) {
  if (tierup_is_young(object) || reinterpret_cast<uintptr_t>(object->next) == TIERUP_KEPT) {
    list(g, object);
  }
}

void tierup_list_marked(global_State* g) {
  if (Pool* pool = Pool::of(g)) {
    listMarked(*pool);
  }
}

void tierup_sweep_nursery(global_State* g) {
  tierup_list_marked(g);
  if (Pool* pool = Pool::of(g)) {
    tierup_empty_nursery(pool);
  }
}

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

[[gnu::always_inline]] inline void list(global_State* g, GCObject* object) {
  tierup_pool* pool = g->pool;
  object->next = std::exchange(g->allgc, object);
  leaveNursery(pool, reinterpret_cast<const char*>(object) + TIERUP_GRAIN, 0);
  if (object->tt != LUA_VTABLE) {
    return leaveNursery(
        pool, object,
        object->tt == LUA_VLCL ? sizeLclosure(gco2lcl(object)->nupvalues) : sizeof(UpVal));
  }
  const Table* table = gco2t(object);
  leaveNursery(pool, table, sizeof(Table));
  if (table->array != nullptr) {
    leaveNursery(pool, table->array, luaH_realasize(table) * sizeof(TValue));
  }
  if (!isdummy(table)) {
    leaveNursery(pool, table->node, sizenode(table) * sizeof(Node));
  }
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

/// A host's allocator may be keeping count. It gets one block from malloc for them all.
void reportToHost(const global_State* g, size_t bytes) {
  if (void* twin = bytes != 0 ? std::malloc(bytes) : nullptr) {
    g->frealloc(g->ud, twin, bytes, 0);
  }
}

}  // namespace

void closeNursery(Pool& pool) { std::ranges::fill(pool.young_cursors, tierup_cursor{}); }

void emptyNursery(Pool& pool) {
  closeNursery(pool);
  forEachYoungPage(pool, [&](tierup_page& page) { pool.classes.giveYoung(page); });
  pool.youngPages.clear();
  const size_t bytes = std::exchange(pool.young_bytes, 0);
  pool.g->GCdebt -= static_cast<l_mem>(bytes);
  if (!pool.isOpen()) {
    reportToHost(pool.g, bytes);
  }
}

}  // namespace tierup::lua

using namespace tierup::lua;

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

void tierup_list_object(global_State* g, GCObject* object) { list(g, object); }

void tierup_list_marked(global_State* g) {
  if (Pool* pool = Pool::of(g)) {
    listMarked(*pool);
  }
}

void tierup_sweep_nursery(global_State* g) {
  tierup_list_marked(g);
  if (Pool* pool = Pool::of(g)) {
    emptyNursery(*pool);
  }
}

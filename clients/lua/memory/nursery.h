/* The young generation of a pool: objects that the collector sweeps by bitmap, and not by list.
 *
 * A table, a closure or an upvalue that native code makes is in none of the collector's lists, but
 * has a bit in its page's `young`, as each part of such a table has. Marking one also sets the bit
 * of its second grain. When marking ends, the marked ones join Lua's list, and all bits that are
 * left become free blocks. For three tables of four grains, of which the second is marked:
 *
 *   young    1000 1100 1000       young    0000 0000 0000
 *   free     0000 0000 0000  ->   free     1000 0000 1000
 *
 * An object is *kept* if something must hear of its end, or Lua is to resize its parts. It then has
 * the mark's bit, whatever its color, and its parts are ordinary blocks.
 *
 * Two things rest on the list having the newest first. Lua frees an open upvalue before its thread,
 * and looks for an object that gets a finalizer from the head on. So objects join all at once,
 * and those of a page in the order of their addresses. Only `tierup_list_now` lists one early. */
#pragma once

#include "clients/lua/memory/pool.h"

#ifdef __cplusplus
extern "C" {
#endif

struct GCObject;

/* False if the next blocks of the class cannot be young. */
int tierup_nursery_refill(struct tierup_pool* pool, size_t sizeClass);
void tierup_keep_young(struct global_State* g, struct GCObject* object);
/* For any object that Lua is about to look for in its list. */
void tierup_list_now(struct global_State* g, struct GCObject* object);
/* Before Lua goes through its list, to take the marks back or to free all. */
void tierup_list_marked(struct global_State* g);
/* Marking has ended. */
void tierup_sweep_nursery(struct global_State* g);
/* No new block is young until the next refill. */
void tierup_close_nursery(struct tierup_pool* pool);
/* Frees all that is not listed. */
void tierup_empty_nursery(struct tierup_pool* pool);

static inline uint64_t* tierup_young_word(const struct tierup_pool* pool, size_t offset) {
  return &pool->pages[offset / TIERUP_PAGE_BYTES]
              .young[offset / TIERUP_WORD_BYTES % TIERUP_PAGE_WORDS];
}

static inline void tierup_mark_young(const struct tierup_pool* pool, const void* object) {
  const size_t second = (uintptr_t)object - (uintptr_t)pool->start + TIERUP_GRAIN;
  *tierup_young_word(pool, second) |= tierup_bit_of(second);
}

#ifdef __cplusplus
}
#endif

/* An object's `next`, while it has none. */
enum { TIERUP_YOUNG = 1, TIERUP_KEPT = 2 };
#define tierup_is_young(o) ((uintptr_t)(o)->next == TIERUP_YOUNG)
#define tierup_keep(g, o) \
  (tierup_is_young(o) ? tierup_keep_young(g, (struct GCObject*)(o)) : (void)0)
#define tierup_on_mark(g, o) (tierup_is_young(o) ? tierup_mark_young((g)->pool, o) : (void)0)

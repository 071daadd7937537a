/* The young generation of a pool: objects that the collector sweeps by bitmap, and not by list.
 *
 * A table, a closure or an upvalue that native code makes is *unlisted*: it is in none of the
 * collector's lists, but has a bit in its page's `young`, as each part of such a table has. Marking
 * one also sets the bit of its second grain. When marking ends, the marked ones join Lua's list, in
 * the order of their addresses, and all bits that are left become free blocks. So a dead object is
 * never touched, and one that survives is Lua's own from then on.
 *
 * An object must be listed before anything else needs it in the list, or must hear of its end. */
#pragma once

#include "clients/lua/memory/pool.h"

#ifdef __cplusplus
extern "C" {
#endif

struct GCObject;

/* False if the next blocks of the class cannot be young. */
int tierup_nursery_refill(struct tierup_pool* pool, size_t sizeClass);
void tierup_list_object(struct global_State* g, struct GCObject* object);
/* Before Lua goes through its list to take the marks back. */
void tierup_list_marked(struct global_State* g);
/* Marking has ended. */
void tierup_sweep_nursery(struct global_State* g);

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
#define TIERUP_UNLISTED 1
#define tierup_is_unlisted(o) ((uintptr_t)(o)->next == TIERUP_UNLISTED)
#define tierup_list(g, o) \
  (tierup_is_unlisted(o) ? tierup_list_object(g, (struct GCObject*)(o)) : (void)0)
#define tierup_on_mark(g, o) (tierup_is_unlisted(o) ? tierup_mark_young((g)->pool, o) : (void)0)

/* A state's small blocks, for as long as it uses Lua's default allocator.
 *
 * Each page has one size of block, and a bitmap of the free ones. So freeing does not touch the
 * block, and new blocks come in the order of their addresses. The collector's lists are then in
 * that order too, which is what makes walking them fast. */
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  TIERUP_GRAIN = 16,
  TIERUP_LARGEST_BLOCK = 1024,
  TIERUP_PAGE_BYTES = 16384,
  TIERUP_WORD_BYTES = 64 * TIERUP_GRAIN, /* what one word of a bitmap covers */
  TIERUP_PAGE_WORDS = TIERUP_PAGE_BYTES / TIERUP_WORD_BYTES
};

struct tierup_page {
  uint64_t free[TIERUP_PAGE_WORDS];
  uint32_t previous, next;
  uint16_t frees_to_go; /* until it belongs in another list */
  uint8_t size_class, is_listed;
};

/* The free blocks of one word of a bitmap. */
struct tierup_cursor {
  uint64_t free;
  char* start;
};

struct tierup_pool {
  char* start;
  size_t bytes;
  size_t largest; /* 0 if it gives no blocks */
  struct tierup_page* pages;
  struct tierup_cursor cursors[TIERUP_LARGEST_BLOCK / TIERUP_GRAIN];
};

struct global_State; /* NOLINT(readability-identifier-naming): Lua's name */

/* Has no blocks, and gives none. */
extern const struct tierup_pool tierup_no_pool;

/* False if the pool is spent. */
int tierup_pool_refill(struct tierup_pool* pool, size_t sizeClass);
void tierup_pool_relist(struct tierup_pool* pool, struct tierup_page* page);
/* The allocator's contract, for any block of the state. */
void* tierup_reallocate(struct global_State* g, void* block, size_t oldSize, size_t size);
void tierup_pool_start(struct global_State* g);
/* For a state that gets another allocator. The blocks that are in use stay. */
void tierup_pool_stop(struct global_State* g);
void tierup_pool_destroy(struct global_State* g);

/* NOLINTBEGIN(modernize-use-nullptr): C includes this too */
/* Null if the block must come from elsewhere. */
static inline void* tierup_pool_take(struct tierup_pool* pool, size_t size) {
  if (size - 1 >= pool->largest) {
    return NULL;
  }
  const size_t sizeClass = (size - 1) / TIERUP_GRAIN;
  struct tierup_cursor* cursor = &pool->cursors[sizeClass];
  if (__builtin_expect(cursor->free == 0, 0) && !tierup_pool_refill(pool, sizeClass)) {
    return NULL;
  }
  const uint64_t free = cursor->free;
  cursor->free = free & (free - 1);
  return cursor->start + ((size_t)__builtin_ctzll(free) * TIERUP_GRAIN);
}

/* False if the block is not the pool's. */
static inline int tierup_pool_give(struct tierup_pool* pool, const void* block) {
  const size_t offset = (uintptr_t)block - (uintptr_t)pool->start;
  if (offset >= pool->bytes) {
    return 0;
  }
  struct tierup_page* page = &pool->pages[offset / TIERUP_PAGE_BYTES];
  page->free[offset / TIERUP_WORD_BYTES % TIERUP_PAGE_WORDS] |= 1ULL
                                                                << (offset / TIERUP_GRAIN % 64);
  if (__builtin_expect(--page->frees_to_go == 0, 0)) {
    tierup_pool_relist(pool, page);
  }
  return 1;
}

static inline void* tierup_allocate(struct global_State* g, struct tierup_pool* pool, void* block,
                                    size_t oldSize, size_t size) {
  void* fresh = block == NULL ? tierup_pool_take(pool, size) : NULL;
  return fresh != NULL ? fresh : tierup_reallocate(g, block, oldSize, size);
}
/* NOLINTEND(modernize-use-nullptr) */

#ifdef __cplusplus
}
#endif

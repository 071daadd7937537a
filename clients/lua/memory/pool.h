/* A state's part of a heap, while it uses Lua's default allocator: the paths that Lua inlines.
 *
 * A page has one size of small block, and a bitmap of the free ones. So freeing does not touch the
 * block, and new blocks come in the order of their addresses. The collector's lists are then in
 * that order too, which is what makes walking them fast. pool.cpp has the rest. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  TIERUP_GRAIN = 16,
  TIERUP_LARGEST_SMALL = 1024,
  TIERUP_LARGEST_YOUNG = 512,
  TIERUP_PAGE_BYTES = 16384,
  TIERUP_WORD_BYTES = 64 * TIERUP_GRAIN, /* what one word of a bitmap covers */
  TIERUP_PAGE_WORDS = TIERUP_PAGE_BYTES / TIERUP_WORD_BYTES
};

struct tierup_page {
  uint64_t free[TIERUP_PAGE_WORDS];
  uint32_t previous, next;
  uint32_t owner;       /* its pool's number, if it has one size of block */
  uint16_t frees_to_go; /* the last of which is left to the heap */
  uint8_t size_class, use;
  /* See nursery.h. These need no lock, and a page that is dissolved keeps them. */
  uint8_t has_young;
  uint64_t young[TIERUP_PAGE_WORDS];
};

/* The free blocks of one word of a bitmap. */
struct tierup_cursor {
  uint64_t free;
  char* start;
};

struct tierup_pool {
  char* start;
  /* Both are 0 if every request must reach the state's allocator. */
  size_t bytes, largest;
  struct tierup_page* pages;
  /* The one thread that may change the pool's pages without the heap's lock. */
  void* thread;
  /* Handed out since the JIT's budget was last told. */
  uint32_t blocks;
  /* What Lua counts for the young blocks. */
  size_t young_bytes;
  struct tierup_cursor young_cursors[TIERUP_LARGEST_YOUNG / TIERUP_GRAIN];
  struct tierup_cursor cursors[TIERUP_LARGEST_SMALL / TIERUP_GRAIN];
};

struct global_State; /* NOLINT(readability-identifier-naming): Lua's name */
struct lua_State;

/* Has no blocks, and gives none. */
extern const struct tierup_pool tierup_no_pool;

/* False if the pool cannot grow. */
int tierup_pool_refill(struct tierup_pool* pool, size_t sizeClass);
void tierup_pool_give(struct tierup_pool* pool, const void* block, size_t size);
/* The allocator's contract, for any block of the state. */
void* tierup_reallocate(struct global_State* g, void* block, size_t oldSize, size_t size);
/* The same for the memory of a luaL_Buffer, which Lua does not count. */
void* tierup_resize_buffer(struct lua_State* L, void* block, size_t oldSize, size_t size);
void tierup_allocator_changed(struct global_State* g);
/* Marking has ended, so the heap is about as full as it gets in this cycle. */
void tierup_pool_at_high_tide(struct global_State* g);
/* The program has asked for a full collection, and has had it. */
void tierup_pool_shrink(struct global_State* g);
void tierup_pool_destroy(struct global_State* g);

/* NOLINTBEGIN(modernize-use-nullptr): C includes this too */
static inline struct tierup_cursor* tierup_cursor_for(struct tierup_pool* pool, size_t size) {
  return &pool->cursors[(size - 1) / TIERUP_GRAIN];
}

/* It must have a block. */
static inline void* tierup_cursor_take(struct tierup_cursor* cursor) {
  const uint64_t free = cursor->free;
  cursor->free = free & (free - 1);
  return cursor->start + ((size_t)__builtin_ctzll(free) * TIERUP_GRAIN);
}

/* Whether the next tierup_pool_take of this size will give a block. */
static inline int tierup_pool_has(struct tierup_pool* pool, size_t size) {
  const size_t sizeClass = (size - 1) / TIERUP_GRAIN;
  return size - 1 < pool->largest && (__builtin_expect(pool->cursors[sizeClass].free != 0, 1) ||
                                      tierup_pool_refill(pool, sizeClass));
}

/* Null if the block must come from elsewhere. */
static inline void* tierup_pool_take(struct tierup_pool* pool, size_t size) {
  return tierup_pool_has(pool, size) ? tierup_cursor_take(tierup_cursor_for(pool, size)) : NULL;
}

/* In its word of a bitmap. */
static inline uint64_t tierup_bit_of(size_t offset) { return 1ULL << (offset / TIERUP_GRAIN % 64); }

/* For a block at this offset in the heap. False if it is left to tierup_pool_give. */
static inline int tierup_pool_mark_free(struct tierup_pool* pool, size_t offset) {
  struct tierup_page* page = &pool->pages[offset / TIERUP_PAGE_BYTES];
  if (__builtin_expect(pool->thread != __builtin_thread_pointer() || page->frees_to_go == 1, 0)) {
    return 0;
  }
  page->free[offset / TIERUP_WORD_BYTES % TIERUP_PAGE_WORDS] |= tierup_bit_of(offset);
  --page->frees_to_go;
  return 1;
}

static inline void* tierup_allocate(struct global_State* g, struct tierup_pool* pool, void* block,
                                    size_t oldSize, size_t size) {
  void* fresh = block == NULL ? tierup_pool_take(pool, size) : NULL;
  return fresh != NULL ? fresh : tierup_reallocate(g, block, oldSize, size);
}

static inline void tierup_free(struct global_State* g, struct tierup_pool* pool, void* block,
                               size_t size) {
  /* Only a host's allocator need hear of null blocks. */
  if (block == NULL && pool->largest != 0) {
    return;
  }
  const size_t offset = (uintptr_t)block - (uintptr_t)pool->start;
  if (offset >= pool->bytes) {
    tierup_reallocate(g, block, size, 0);
  } else if (!tierup_pool_mark_free(pool, offset)) {
    tierup_pool_give(pool, block, size);
  }
}
/* NOLINTEND(modernize-use-nullptr) */

#ifdef __cplusplus
}
#endif

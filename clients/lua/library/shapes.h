/* A table's shape: one word that says which short strings are its keys, and in which nodes.
 *
 * It takes the place of Lua's `lastfree`, so a table is no larger. It is 0 with no hash part. Else
 * its low byte is one more than the index that `lastfree` would have, and the rest is the exclusive
 * or of a hash of each such key's address and node. So a shape needs no memory and no lookup, and
 * tables that came to the same keys by different ways share it. Two that differ are alike once in
 * 2^56 times.
 *
 * A table with more nodes is a dictionary. Its low byte is 0, and the rest is only that index. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct Table;
union Node;

enum { TIERUP_MOST_SHAPED_LOG_NODES = 7, TIERUP_SHAPE_INDEX_BITS = 8 };

/* The lowest bit of the index, in a table with this `lsizenode`. */
static inline unsigned tierup_index_shift(unsigned logNodes) {
  return logNodes > TIERUP_MOST_SHAPED_LOG_NODES ? TIERUP_SHAPE_INDEX_BITS : 0;
}

static inline uint64_t tierup_empty_shape(unsigned logNodes) {
  return ((1ULL << logNodes) + 1) << tierup_index_shift(logNodes);
}

/* Lua's `getfreepos`. */
union Node* tierup_take_free_node(struct Table* table);
/* After a node gets a key, and before it loses it. */
void tierup_toggle_key(struct Table* table, const union Node* node);

#ifdef __cplusplus
}
#endif

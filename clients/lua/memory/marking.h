/* For lgc.c, in place of its `propagateall`: the same marking, in another order.
 *
 * Lua looks at each object as soon as it has its address, and waits for memory each time. Here an
 * object first waits in a queue while its header is fetched, and a gray one in another while its
 * parts are. Both queues are empty at the end. */
#pragma once

enum { TIERUP_FOUND = 32, TIERUP_GRAY = 8, TIERUP_CACHE_LINE = 64 };

struct tierup_queue {
  GCObject* objects[TIERUP_FOUND];
  unsigned first, end;
};

static inline unsigned tierup_queued(const struct tierup_queue* queue) {
  return queue->end - queue->first;
}

static inline void tierup_enqueue(struct tierup_queue* queue, GCObject* object) {
  queue->objects[queue->end++ % TIERUP_FOUND] = object;
}

static inline GCObject* tierup_dequeue(struct tierup_queue* queue) {
  return queue->objects[queue->first++ % TIERUP_FOUND];
}

static inline void tierup_mark_oldest(global_State* g, struct tierup_queue* found) {
  GCObject* object = tierup_dequeue(found);
  markobject(g, object);
}

static inline void tierup_find(global_State* g, struct tierup_queue* found, const TValue* value) {
  if (iscollectable(value)) {
    __builtin_prefetch(gcvalue(value));
    if (tierup_queued(found) == TIERUP_FOUND) {
      tierup_mark_oldest(g, found);
    }
    tierup_enqueue(found, gcvalue(value));
  }
}

/* As `traversetable`, for one that is not weak. */
static inline lu_mem tierup_traverse(global_State* g, struct tierup_queue* found, Table* h) {
  nw2black(h);
  markobjectN(g, h->metatable);
  for (unsigned n = 0, size = luaH_realasize(h); n < size; ++n) {
    tierup_find(g, found, &h->array[n]);
  }
  for (Node *node = h->node, *end = gnodelast(h); node < end; ++node) {
    if (isempty(gval(node))) {
      clearkey(node);
    } else {
      markkey(g, node);
      tierup_find(g, found, gval(node));
    }
  }
  genlink(g, obj2gco(h));
  return 1 + h->alimit + (2 * allocsizenode(h));
}

static inline void tierup_fetch_parts(const GCObject* object) {
  if (object->tt == LUA_VTABLE) {
    const Table* table = (const Table*)object;
    __builtin_prefetch(table->array);
    __builtin_prefetch(table->metatable);
    __builtin_prefetch(table->node);
    __builtin_prefetch((const char*)table->node + (table->lsizenode > 1 ? TIERUP_CACHE_LINE : 0));
  }
}

static lu_mem propagateall(global_State* g) {
  struct tierup_queue found, gray;
  found.first = found.end = gray.first = gray.end = 0;
  lu_mem work = 0;
  for (;;) {
    while (tierup_queued(&gray) < TIERUP_GRAY && (g->gray != NULL || tierup_queued(&found) != 0)) {
      if (g->gray != NULL) {
        tierup_fetch_parts(g->gray);
        tierup_enqueue(&gray, g->gray);
        g->gray = *getgclist(g->gray);
      } else {
        tierup_mark_oldest(g, &found);
      }
    }
    if (tierup_queued(&gray) == 0) {
      return work;
    }
    GCObject* object = tierup_dequeue(&gray);
    if (object->tt == LUA_VTABLE && gfasttm(g, gco2t(object)->metatable, TM_MODE) == NULL) {
      work += tierup_traverse(g, &found, gco2t(object));
    } else {
      *getgclist(object) = g->gray;
      g->gray = object;
      work += propagatemark(g);
    }
  }
}

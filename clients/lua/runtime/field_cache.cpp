#include "clients/lua/runtime/field_cache.h"

#include "clients/lua/library/nodes.h"
#include "clients/lua/runtime/tables.h"

namespace tierup::lua {

const TValue* findAndCache(Table* table, TString* key, FieldCache* cache) {
  for (const Node* node = gnode(table, lmod(key->hash, sizenode(table)));; node += gnext(node)) {
    if (keyisshrstr(node) && keystrval(node) == key) {
      cache->shape = hasShape(table) ? table->shape : FieldCache::kNoShape;
      cache->offset = offsetOf(table, node);
      return gval(node);
    }
    if (gnext(node) == 0) {
      cache->shapeWithout = hasShape(table) ? table->shape : 0;
      return absentSlot();
    }
  }
}

}  // namespace tierup::lua

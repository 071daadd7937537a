#include "clients/lua/runtime/new_tables.h"

#include <cstring>

#include "clients/lua/memory/allocation.h"
#include "clients/lua/runtime/presizing_audit.h"
#include "clients/lua/runtime/workspace.h"

namespace tierup::lua {

Table* newTable(lua_State* L, const TableTemplate* model) {
  global_State* g = G(L);
  auto* table = tryNewObject<Table>(g, sizeof(Table), LUA_VTABLE);
  if (table == nullptr) {
    return nullptr;
  }
  *table = {.next = table->next,
            .tt = LUA_VTABLE,
            .marked = table->marked,
            .flags = static_cast<lu_byte>(maskflags),
            .node = const_cast<Node*>(&kNoNodes)};
  if (const size_t count = model->nodes.size(); count != 0) {
    auto* nodes = tryAllocatePart<Node>(g, table, count);
    if (nodes == nullptr) {
      return nullptr;
    }
    // A known size needs no call.
    constexpr size_t kUsualCount = 8;
    count == kUsualCount ? std::memcpy(nodes, model->firstNode, kUsualCount * sizeof(Node))
                         : std::memcpy(nodes, model->firstNode, count * sizeof(Node));
    table->node = nodes;
    table->shape = model->shape;
    table->lsizenode = model->logNodes;
    if (model->spareNodes != 0) {
      g->jit->presizingAudit->count(g, *model, table);
    }
  }
  if (model->elements != 0) {
    auto* elements = tryAllocatePart<TValue>(g, table, model->elements);
    if (elements == nullptr) {
      return nullptr;
    }
    table->array = elements;
    table->alimit = model->elements;
    for (uint32_t n = 0; n < model->elements; ++n) {
      setempty(&elements[n]);
    }
  }
  return table;
}

}  // namespace tierup::lua

#include "clients/lua/runtime/new_tables.h"

#include <cstring>

#include "clients/lua/memory/allocation.h"
#include "clients/lua/runtime/presizing_audit.h"
#include "clients/lua/runtime/workspace.h"

namespace tierup::lua {
namespace {

/// Lua's own node for an empty hash part is private, and known only by the shape.
const Node kNoNodes{.u = {.tt_ = LUA_VEMPTY}};

void clear(Table* table, GCObject* next, lu_byte marked) {
  *table = {.next = next,
            .tt = LUA_VTABLE,
            .marked = marked,
            .flags = static_cast<lu_byte>(maskflags),
            .node = const_cast<Node*>(&kNoNodes)};
}

[[gnu::always_inline]] inline void giveNodes(Table* table, Node* nodes, const TableTemplate& model,
                                             size_t count) {
  std::memcpy(nodes, model.nodes.data(), count * sizeof(Node));
  table->node = nodes;
  table->shape = model.shape;
  table->lsizenode = model.logNodes;
}

void giveElements(Table* table, TValue* elements, uint32_t count) {
  table->array = elements;
  table->alimit = count;
  for (uint32_t n = 0; n < count; ++n) {
    setempty(&elements[n]);
  }
}

[[gnu::noinline]] Table* newTableSlowly(global_State* g, const TableTemplate& model) {
  auto* table = tryNewObject<Table>(g, sizeof(Table), LUA_VTABLE);
  if (table == nullptr) {
    return nullptr;
  }
  clear(table, table->next, table->marked);
  if (!model.nodes.empty()) {
    auto* nodes = tryAllocatePart<Node>(g, table, model.nodes.size());
    if (nodes == nullptr) {
      return nullptr;
    }
    giveNodes(table, nodes, model, model.nodes.size());
    if (model.spareNodes != 0) {
      g->jit->presizingAudit->count(g, model, table);
    }
  }
  if (model.elements != 0) {
    auto* elements = tryAllocatePart<TValue>(g, table, model.elements);
    if (elements == nullptr) {
      return nullptr;
    }
    giveElements(table, elements, model.elements);
  }
  return table;
}

/// With no call, and so no saved register, while the pool's cursors have the blocks.
template <size_t Nodes, bool HasElements>
Table* newSmallTable(global_State* g, const TableTemplate& model) {
  tierup_pool* pool = g->pool;
  const size_t partBytes = HasElements ? model.elements * sizeof(TValue) : Nodes * sizeof(Node);
  tierup_cursor* own = youngCursorFor(pool, sizeof(Table));
  tierup_cursor* parts = partBytes != 0 ? youngCursorFor(pool, partBytes) : own;
  // The two may be one cursor.
  if ((own->free & (own->free - 1)) == 0 || parts->free == 0 ||
      (Nodes != 0 && !g->jit->presizingAudit->countUnlessDue(model))) {
    return newTableSlowly(g, model);
  }
  auto* table = static_cast<Table*>(tierup_cursor_take(own));
  countYoung(g, sizeof(Table) + partBytes);
  clear(table, kUnlisted, luaC_white(g));
  if constexpr (HasElements) {
    giveElements(table, static_cast<TValue*>(tierup_cursor_take(parts)), model.elements);
  } else if constexpr (Nodes != 0) {
    giveNodes(table, static_cast<Node*>(tierup_cursor_take(parts)), model, Nodes);
  }
  return table;
}

}  // namespace

TableMaker makerFor(const TableTemplate& model) {
  if (model.elements != 0) {
    const bool isSmall = model.elements * sizeof(TValue) <= TIERUP_LARGEST_YOUNG;
    return isSmall && model.nodes.empty() ? newSmallTable<0, true> : newTableSlowly;
  }
  switch (model.nodes.size()) {
    case 0:
      return newSmallTable<0, false>;
    case 1:
      return newSmallTable<1, false>;
    case 2:
      return newSmallTable<2, false>;
    case 4:
      return newSmallTable<4, false>;
    case 8:
      return newSmallTable<8, false>;
    default:
      return newTableSlowly;
  }
}

}  // namespace tierup::lua

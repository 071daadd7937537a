#include "clients/lua/library/table_growth.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "clients/lua/memory/allocation.h"

namespace tierup::lua {
namespace {

/// Far below where Lua would raise "table overflow".
constexpr uint32_t kLargestPart = 1U << 27U;

constexpr bool isNameOrObject(int64_t tag) { return tag == ctb(LUA_VSHRSTR) || isObjectKey(tag); }
constexpr bool isUsualKey(int64_t tag) { return isNameOrObject(tag) || tag == LUA_VNUMINT; }

bool isEmpty(const TValue& value) { return isempty(&value); }

/// Brent's variation, as in luaH_newkey: a node that is not in its own main position makes way.
/// Null if no node is free. Any key in `main` must be a usual one.
[[gnu::always_inline]] inline Node* claimNode(Table* table, Node* main) {
  if (isempty(gval(main))) {
    return isdummy(table) ? nullptr : main;
  }
  Node* free = takeFreeNode(table);
  if (free == nullptr) {
    return nullptr;
  }
  const int next = gnext(main) != 0 ? static_cast<int>(main + gnext(main) - free) : 0;
  Node* before = mainNodeOf(table, keyval(main), keytt(main));
  if (before == main) {
    gnext(free) = next;
    gnext(main) = static_cast<int>(free - main);
    return free;
  }
  while (before + gnext(before) != main) {
    before += gnext(before);
  }
  gnext(before) = static_cast<int>(free - before);
  *free = *main;
  toggleKey(table, free);
  gnext(free) = next;
  gnext(main) = 0;
  return main;
}

[[gnu::always_inline]] inline void fill(Table* table, Node* node, Value key, lu_byte tag,
                                        const TValue* value) {
  toggleKey(table, node);
  keyval(node) = key;
  keytt(node) = tag;
  toggleKey(table, node);
  node->u.watched = 0;
  setobj2t(static_cast<lua_State*>(nullptr), gval(node), value);
}

/// Whether Lua's `rehash` would give it the size that it has, if no other key is an integer.
bool keepsArraySize(const Table* table) {
  const uint32_t size = table->alimit != 0 ? luaH_realasize(table) : 0;
  return size == 0 || (std::has_single_bit(size) &&
                       2 * std::count_if(table->array, table->array + size, isEmpty) < size);
}

/// Lua's `rehash` for one more name or object, if the hash part has only such keys.
bool tryRehash(global_State* g, Table* table) {
  const std::span<Node> old(table->node, allocsizenode(table));
  uint32_t keys = 1;
  for (const Node& node : old) {
    if (!isempty(gval(&node)) && !isNameOrObject(keytt(&node))) {
      return false;
    }
    keys += isempty(gval(&node)) ? 0 : 1;
  }
  const uint32_t size = std::bit_ceil(keys);
  Node* nodes = size <= kLargestPart && keepsArraySize(table)
                    ? tryAllocatePart<Node>(g, table, size)
                    : nullptr;
  if (nodes == nullptr) {
    return false;
  }
  static constexpr Node kFree{.u = {.tt_ = LUA_VEMPTY}};
  // As whole words, so that a load of any member can be served from the store.
  for (Node& node : std::span(nodes, size)) {
    std::memcpy(&node, &kFree, sizeof(Node));
  }
  table->alimit = table->alimit != 0 ? luaH_realasize(table) : 0;
  setrealasize(table);
  table->node = nodes;
  table->lsizenode = std::countr_zero(size);
  table->shape = tierup_empty_shape(table->lsizenode);
  for (const Node& node : old) {
    if (!isempty(gval(&node))) {
      fill(table, claimNode(table, mainNodeOf(table, keyval(&node), keytt(&node))), keyval(&node),
           keytt(&node), gval(&node));
    }
  }
  releasePart(g, table, old.data(), old.size());
  return true;
}

[[gnu::always_inline]] inline bool tryResizeArray(global_State* g, Table* table, uint32_t size) {
  const uint32_t oldSize = table->alimit;
  TValue* array = nullptr;
  if (size * sizeof(TValue) <= TIERUP_LARGEST_SMALL) [[likely]] {
    if (array = tryAllocatePart<TValue>(g, table, size); array == nullptr) {
      return false;
    }
    for (uint32_t n = 0; n < oldSize; ++n) {
      setobj2t(static_cast<lua_State*>(nullptr), &array[n], &table->array[n]);
    }
    releasePart(g, table, table->array, oldSize);
  } else {
    tierup_keep(g, table);
    array = static_cast<TValue*>(
        tierup_reallocate(g, table->array, oldSize * sizeof(TValue), size * sizeof(TValue)));
    if (array == nullptr) {
      return false;
    }
    g->GCdebt += static_cast<l_mem>((size - oldSize) * sizeof(TValue));
  }
  for (uint32_t n = oldSize; n < size; ++n) {
    setempty(&array[n]);
  }
  table->array = array;
  table->alimit = size;
  setrealasize(table);
  return true;
}

}  // namespace

// The order of names and objects is not the same in any two runs.
bool hasSettledNodes(const Table* table) {
  const auto stays = [&](const Node& node) {
    return !isempty(gval(&node)) && node.u.presized == 0 &&
           (isNameOrObject(keytt(&node)) ||
            (table->lsizenode == 0 && keyisinteger(&node) && keyival(&node) <= 0));
  };
  return std::all_of(table->node, table->node + allocsizenode(table), stays);
}

bool tryGrowArray(global_State* g, Table* table, uint32_t size) {
  return tryResizeArray(g, table, size);
}

bool tryAppend(global_State* g, Table* table, lua_Integer key, const TValue* value) {
  const uint32_t size = table->alimit;
  const bool isWholeArray = isrealasize(table) || (size & (size - 1)) == 0;
  if (key != size + 1LL || !isWholeArray || size >= kLargestPart ||
      (!isdummy(table) && !hasSettledNodes(table)) ||
      std::any_of(table->array, table->array + size, isEmpty) ||
      !tryResizeArray(g, table, std::bit_ceil(size + 1))) {
    return false;
  }
  setobj2t(static_cast<lua_State*>(nullptr), &table->array[size], value);
  return true;
}

}  // namespace tierup::lua

using namespace tierup::lua;

Node* tierup_take_free_node(Table* table) { return takeFreeNode(table); }

void tierup_toggle_key(Table* table, const Node* node) { toggleKey(table, node); }

int tierup_add_key(lua_State* L, Table* table, const TValue* key, const TValue* value) {
  const lu_byte tag = rawtt(key);
  if (!isUsualKey(tag) || (table->flags & TIERUP_WATCHED) != 0 ||
      (table->node->u.presized != 0 && !ttisshrstring(key))) {
    return 0;
  }
  Node* node = nullptr;
  while (node == nullptr) {
    Node* main = mainNodeOf(table, key->value_, tag);
    if (!isempty(gval(main)) && !isUsualKey(keytt(main))) {
      return 0;
    }
    node = claimNode(table, main);
    if (node == nullptr && ttisinteger(key)) {
      return tryAppend(G(L), table, ivalue(key), value) ? 1 : 0;
    }
    if (node == nullptr && !tryRehash(G(L), table)) {
      return 0;
    }
  }
  fill(table, node, key->value_, tag, value);
  luaC_barrierback(L, obj2gco(table), key);
  return 1;
}

#include "clients/lua/runtime/tables.h"

#include <algorithm>
#include <cmath>

#include "clients/lua/library/table_growth.h"
#include "clients/lua/memory/allocation.h"
#include "clients/lua/runtime/workspace.h"
#include "clients/lua/vm/types.h"

namespace tierup::lua {
namespace {

/// Whether luaH_newkey would find a node without allocating.
bool hasFreeNode(const Table* table) {
  Table copy = *table;
  return takeFreeNode(&copy) != nullptr;
}

[[gnu::noinline]] bool addUnusualKey(lua_State* L, Table* table, const TValue* key, TValue* value) {
  // Growth past this could raise "table overflow".
  constexpr int kLargestLogNodes = 28;
  if (ttisnil(key) || (ttisfloat(key) && std::isnan(fltvalue(key))) ||
      table->lsizenode > kLargestLogNodes) {
    return false;
  }
  if ((table->flags & TIERUP_WATCHED) != 0 && !ttisnil(value) &&
      tierup_key_would_invalidate(L, table, key) != 0) {
    return false;
  }
  const auto add = [&] { luaH_newkey(L, table, key, value); };
  if (!hasFreeNode(table) || (table->node->u.presized != 0 && !ttisshrstring(key))) {
    return tryWithoutCollecting(L, add);
  }
  add();
  return true;
}

bool isAt(const Table* table, uint64_t index, const TValue& key) {
  if (index >= static_cast<uint64_t>(sizenode(table))) {
    return false;
  }
  const Node* node = gnode(table, index);
  return keytt(node) == rawtt(&key) && keyval(node).i == key.value_.i;
}

}  // namespace

const TValue* findField(Table* table, TString* key) { return luaH_getshortstr(table, key); }

TValue* arrayOf(Table* table) { return table->array; }

const TValue* findEntry(Table* table, int64_t key, int64_t keyTag) {
  const TValue name = makeValue(key, keyTag);
  if (!ttisshrstring(&name) && !isObjectKey(keyTag)) {
    return ttisinteger(&name) ? luaH_getint(table, key) : luaH_get(table, &name);
  }
  for (const Node* node = mainNodeOf(table, name.value_, keyTag);; node += gnext(node)) {
    if (keyval(node).i == key && keytt(node) == keyTag) {
      return gval(node);
    }
    if (gnext(node) == 0) {
      return absentSlot();
    }
  }
}

const TValue* findInherited(lua_State* L, Table* metatable, int64_t key, int64_t keyTag) {
  constexpr int kLongestChain = 100;
  for (int depth = 0; depth < kLongestChain; ++depth) {
    const TValue* index = fasttm(L, metatable, TM_INDEX);
    if (index == nullptr) {
      return absentSlot();
    }
    if (!ttistable(index)) {
      break;
    }
    const TValue* slot = findEntry(hvalue(index), key, keyTag);
    if (!isempty(slot)) {
      return slot;
    }
    metatable = hvalue(index)->metatable;
  }
  return nullptr;
}

bool hasHandler(lua_State* L, Table* metatable, int64_t event) {
  return fasttm(L, metatable, static_cast<TMS>(event)) != nullptr;
}

bool storeRaw(lua_State* L, Table* table, int64_t key, int64_t keyTag, int64_t value,
              int64_t valueTag) {
  const TValue name = makeValue(key, keyTag);
  TValue stored = makeValue(value, valueTag);
  const TValue* slot = findEntry(table, key, keyTag);
  const bool isNew = isempty(slot);
  if (isNew && fasttm(L, table->metatable, TM_NEWINDEX) != nullptr) {
    return false;
  }
  if (isabstkey(slot)) {
    if ((ttisnil(&stored) || tierup_add_key(L, table, &name, &stored) == 0) &&
        !addUnusualKey(L, table, &name, &stored)) {
      return false;
    }
  } else if (ttisshrstring(&name) && nodefromval(slot)->u.watched != 0) {
    return isIdentical(slot, &stored);
  } else {
    setobj2t(L, const_cast<TValue*>(slot), &stored);
  }
  if (isNew) {
    invalidateTMcache(table);
  }
  luaC_barrierback(L, obj2gco(table), &stored);
  return true;
}

bool addField(lua_State* L, Table* table, TString* key, int64_t value, int64_t valueTag) {
  const TValue name = makeValue(reinterpret_cast<int64_t>(key), ctb(LUA_VSHRSTR));
  const TValue stored = makeValue(value, valueTag);
  if (ttisnil(&stored) || fasttm(L, table->metatable, TM_NEWINDEX) != nullptr ||
      tierup_add_key(L, table, &name, &stored) == 0) {
    return storeRaw(L, table, name.value_.i, name.tt_, value, valueTag);
  }
  invalidateTMcache(table);
  luaC_barrierback(L, obj2gco(table), &stored);
  return true;
}

bool storeInteger(lua_State* L, Table* table, int64_t key, int64_t value, int64_t valueTag) {
  const TValue stored = makeValue(value, valueTag);
  if (ttisnil(&stored) || table->lsizenode != 0 ||
      fasttm(L, table->metatable, TM_NEWINDEX) != nullptr ||
      !tryAppend(G(L), table, key, &stored)) {
    return storeRaw(L, table, key, LUA_VNUMINT, value, valueTag);
  }
  luaC_barrierback(L, obj2gco(table), &stored);
  return true;
}

bool growArray(lua_State* L, Table* table, int64_t size) {
  if (size <= luaH_realasize(table)) {
    return true;
  }
  if (isrealasize(table) && hasSettledNodes(table)) {
    return tryGrowArray(G(L), table, size);
  }
  return (table->flags & TIERUP_WATCHED) == 0 &&
         tryWithoutCollecting(L, [&] { luaH_resizearray(L, table, size); });
}

bool nextEntry(tierup_jit* jit, Table* table, int64_t key, int64_t keyTag) {
  const TValue previous = makeValue(key, keyTag);
  const uint64_t elements = luaH_realasize(table);
  // Where the last key was found saves hashing it again.
  uint32_t& hint =
      jit->nextHints[reinterpret_cast<uintptr_t>(table) / sizeof(Table) % jit->nextHints.size()];
  uint64_t element = elements;
  uint64_t node = 0;
  if (ttisnil(&previous)) {
    element = 0;
  } else if (ttisinteger(&previous) && static_cast<uint64_t>(key) - 1 < elements) {
    element = key;
  } else if (isAt(table, hint, previous)) {
    node = hint + 1;
  } else {
    // A key that the collector has since marked dead is left to Lua, and so is a float with an
    // integer's value, which luaH_get would convert.
    lua_Integer whole = 0;
    const bool isWhole = ttisfloat(&previous) && luaV_tointegerns(&previous, &whole, F2Ieq) != 0;
    const TValue* slot = isWhole ? absentSlot() : luaH_get(table, &previous);
    if (isabstkey(slot)) {
      return false;
    }
    node = nodefromval(slot) - table->node + 1;
  }
  TValue* nextKey = &jit->nextKey;
  TValue* nextValue = &jit->nextValue;
  for (; element < elements; ++element) {
    if (!isempty(&table->array[element])) {
      setivalue(nextKey, static_cast<lua_Integer>(element + 1));
      setobj(static_cast<lua_State*>(nullptr), nextValue, &table->array[element]);
      return true;
    }
  }
  for (const uint64_t nodes = sizenode(table); node < nodes; ++node) {
    const Node* entry = gnode(table, node);
    if (!isempty(gval(entry))) {
      hint = node;
      getnodekey(static_cast<lua_State*>(nullptr), nextKey, entry);
      setobj(static_cast<lua_State*>(nullptr), nextValue, gval(entry));
      return true;
    }
  }
  setnilvalue(nextKey);
  setnilvalue(nextValue);
  return true;
}

}  // namespace tierup::lua

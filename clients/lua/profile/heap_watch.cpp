#include "clients/lua/profile/heap_watch.h"

#include <algorithm>

#include "clients/lua/profile/jit.h"
#include "clients/lua/vm/roster.h"
#include "clients/lua/vm/types.h"
#include "clients/sdk/tierup_journal.h"

namespace tierup::lua {
namespace {

/// A table that has had this many assumed fields change is data: only its functions and absences
/// are still assumed, and past the second number nothing is.
constexpr uint32_t kChangesOfData = 4;
constexpr uint32_t kChangesOfAnything = 64;
constexpr int kLongestIndexChain = 8;

bool isWorthAssuming(const TValue* value, uint32_t changes) {
  if (ttisfunction(value) || ttisnil(value)) {
    return changes < kChangesOfAnything;
  }
  // A number saves little more than a load, so one change among its neighbours rules it out.
  return ttistable(value) ? changes < kChangesOfData : changes == 0;
}

std::vector<uint32_t> joined(std::vector<uint32_t> first, const std::vector<uint32_t>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

HeapWatch::Known& HeapWatch::know(GCObject* object) {
  Known& known = objects_[object];
  // A metatable that is known already is not noticed when it is set.
  if (!isKnown(object) && object->tt == LUA_VTABLE) {
    enrolClass(G(jit_.mainThread()), gco2t(object), 0);
  }
  tierup_know(G(jit_.mainThread()), object);
  if (known.symbol == 0) {
    known.symbol = tierup_symbol_new(jit_.vm(), reinterpret_cast<uintptr_t>(object));
  }
  return known;
}

uint32_t HeapWatch::symbolOf(GCObject* object) { return know(object).symbol; }

uint32_t HeapWatch::symbolOf(lua_CFunction function) {
  uint32_t& symbol = functions_[function];
  if (symbol == 0) {
    symbol = tierup_symbol_new(jit_.vm(), reinterpret_cast<uintptr_t>(function));
  }
  return symbol;
}

uint32_t HeapWatch::hashSymbolOf(TString* string) {
  return assume(know(obj2gco(string)).content, string->hash);
}

GCObject* HeapWatch::objectOf(uint32_t symbol) const {
  auto* object = reinterpret_cast<GCObject*>(tierup_symbol_value(jit_.vm(), symbol));
  // One that awaits the sweep may refer to objects that are gone.
  return object != nullptr && isdead(G(jit_.mainThread()), object) ? nullptr : object;
}

uint32_t HeapWatch::assume(Assumption& assumption, uint64_t value) {
  if (assumption.symbol == 0 && !assumption.hasChanged) {
    assumption.symbol = tierup_symbol_new(jit_.vm(), value);
  }
  return assumption.symbol;
}

void HeapWatch::retract(Assumption& assumption, const char* cause, const char* subject) {
  if (assumption.symbol != 0) {
    tierup_symbol_kill_because(jit_.vm(), assumption.symbol, cause, subject);
    assumption = {0, true};
  }
}

HeapWatch::TableWatch& HeapWatch::watch(Table* table) {
  std::unique_ptr<TableWatch>& watch = know(obj2gco(table)).table;
  if (watch == nullptr) {
    watch = std::make_unique<TableWatch>();
    table->flags |= TIERUP_WATCHED;
  }
  return *watch;
}

std::optional<Assumed> HeapWatch::rawField(Table* table, TString* key) {
  // The collector clears a weak table's fields without a store.
  if (gfasttm(G(jit_.mainThread()), table->metatable, TM_MODE) != nullptr) {
    return std::nullopt;
  }
  TableWatch& watched = watch(table);
  const TValue* slot = luaH_getshortstr(table, key);
  if (!isWorthAssuming(slot, watched.changes)) {
    return std::nullopt;
  }
  FieldWatch& field = watched.fields[key];
  const uint32_t symbol = assume(field.assumption, slot->value_.i);
  if (symbol == 0) {
    return std::nullopt;
  }
  field.isPresent = !isempty(slot);
  if (!isabstkey(slot)) {
    nodefromval(slot)->u.watched = 1;
  }
  if (ttistable(slot)) {
    know(gcvalue(slot));
  }
  return Assumed{field.isPresent ? *slot : makeValue(0, LUA_VNIL), {symbol}};
}

std::optional<Assumed> HeapWatch::field(Table* table, TString* key) {
  std::vector<uint32_t> symbols;
  for (int depth = 0; depth < kLongestIndexChain; ++depth) {
    std::optional<Assumed> own = rawField(table, key);
    if (!own) {
      break;
    }
    own->symbols = joined(std::move(symbols), own->symbols);
    if (!ttisnil(&own->value)) {
      return own;
    }
    const uint32_t sameMetatable = assume(watch(table).metatable, 0);
    if (sameMetatable == 0) {
      break;
    }
    own->symbols.push_back(sameMetatable);
    if (table->metatable == nullptr) {
      return own;
    }
    std::optional<Assumed> index =
        rawField(table->metatable, G(jit_.mainThread())->tmname[TM_INDEX]);
    if (!index || !(ttistable(&index->value) || ttisnil(&index->value))) {
      break;
    }
    symbols = joined(std::move(own->symbols), index->symbols);
    if (ttisnil(&index->value)) {
      return Assumed{index->value, symbols};
    }
    table = hvalue(&index->value);
  }
  return std::nullopt;
}

std::optional<Assumed> HeapWatch::inheritedField(Table* metatable, TString* key) {
  std::optional<Assumed> index = rawField(metatable, G(jit_.mainThread())->tmname[TM_INDEX]);
  if (!index || ttisnil(&index->value)) {
    return index;
  }
  std::optional<Assumed> found =
      ttistable(&index->value) ? field(hvalue(&index->value), key) : std::nullopt;
  if (found) {
    found->symbols = joined(std::move(index->symbols), found->symbols);
  }
  return found;
}

std::optional<Assumed> HeapWatch::stringField(TString* key) {
  Table* metatable = G(jit_.mainThread())->mt[LUA_TSTRING];
  const uint32_t sameMetatable = metatable != nullptr ? assume(stringMetatable_, 0) : 0;
  std::optional<Assumed> found = sameMetatable != 0 ? inheritedField(metatable, key) : std::nullopt;
  // With no __index at all, indexing a string is an error.
  if (!found || ttisnil(&found->value)) {
    return std::nullopt;
  }
  found->symbols = joined({sameMetatable}, found->symbols);
  return found;
}

uint32_t HeapWatch::slotOf(Table* table, TString* key) {
  TableWatch& watched = watch(table);
  const TValue* slot = luaH_getshortstr(table, key);
  if (watched.nodes == TableWatch::kMoving || isempty(slot)) {
    return 0;
  }
  watched.nodes = TableWatch::kAssumed;
  return assume(watched.fields[key].slot, reinterpret_cast<uintptr_t>(slot));
}

// The frame that owns an open upvalue assigns it as a register, which nothing can watch.
bool HeapWatch::isAssignedByItsFrame(lua_State* L, const UpVal* upvalue) {
  // Far enough for any nesting of closures that is not a recursion.
  constexpr int kMostFrames = 1000;
  for (lua_State* thread : {L, jit_.mainThread()}) {
    if (uplevel(upvalue) < thread->stack.p || uplevel(upvalue) >= thread->stack_last.p) {
      continue;
    }
    CallInfo* ci = thread->ci;
    for (int frames = 0; ci->func.p >= uplevel(upvalue); ci = ci->previous) {
      if (++frames > kMostFrames) {
        return true;
      }
    }
    if (!isLua(ci)) {
      return true;
    }
    Proto* proto = ci_func(ci)->p;
    const Function* function = jit_.functionOf(proto);
    return function == nullptr ||
           function->flow.assignsWhileOpen(std::max(pcRel(ci->u.l.savedpc, proto), 0),
                                           static_cast<int>(uplevel(upvalue) - (ci->func.p + 1)));
  }
  return true;
}

void HeapWatch::watchUpvalue(lua_State* L, UpVal* upvalue) {
  Assumption& content = know(obj2gco(upvalue)).content;
  if (content.symbol != 0 || content.hasChanged) {
    return;
  }
  if (upisopen(upvalue) && isAssignedByItsFrame(L, upvalue)) {
    content.hasChanged = true;
    return;
  }
  assume(content, upvalue->v.p->value_.i);
  upvalue->watched = 1;
  if (ttistable(upvalue->v.p)) {
    know(gcvalue(upvalue->v.p));
  }
}

std::optional<Assumed> HeapWatch::upvalue(UpVal* upvalue) {
  const uint32_t symbol = know(obj2gco(upvalue)).content.symbol;
  return symbol == 0 ? std::nullopt : std::optional(Assumed{*upvalue->v.p, {symbol}});
}

bool HeapWatch::wouldInvalidate(Table* table, const TValue* key) {
  const TableWatch& watched = watch(table);
  const auto found = ttisshrstring(key) ? watched.fields.find(tsvalue(key)) : watched.fields.end();
  return watched.nodes == TableWatch::kAssumed ||
         (found != watched.fields.end() && found->second.assumption.symbol != 0);
}

void HeapWatch::retractAll(TableWatch& table, const char* cause) {
  for (auto& [key, field] : table.fields) {
    retract(field.assumption, cause);
    retract(field.slot, cause);
  }
  table.nodes = TableWatch::kMoving;
  retract(table.metatable, cause);
  table.changes = kChangesOfAnything;
}

void HeapWatch::forget(GCObject* object) {
  const auto node = objects_.extract(object);
  if (node.empty()) {
    return;
  }
  Known& known = node.mapped();
  const char* cause = "an object that the code refers to was collected";
  tierup_symbol_kill_because(jit_.vm(), known.symbol, cause, nullptr);
  retract(known.content, cause);
  if (known.table != nullptr) {
    retractAll(*known.table, cause);
  }
}

void HeapWatch::fieldChanged(Table* table, TString* key) {
  TableWatch& watched = watch(table);
  const auto found = watched.fields.find(key);
  if (found != watched.fields.end() && found->second.assumption.symbol != 0) {
    const TValue* globals = &hvalue(&G(jit_.mainThread())->l_registry)->array[LUA_RIDX_GLOBALS - 1];
    const bool isGlobal = ttistable(globals) && hvalue(globals) == table;
    retract(found->second.assumption,
            isGlobal ? "the global '%s' was assigned" : "the field '%s' was assigned", getstr(key));
    ++watched.changes;
  }
}

bool HeapWatch::keyAdded(Table* table, TString* key) {
  const auto& fields = watch(table).fields;
  const auto found = fields.find(key);
  if (found == fields.end() || found->second.assumption.symbol == 0) {
    return false;
  }
  // A rehash adds the present keys again.
  if (!found->second.isPresent) {
    fieldChanged(table, key);
  }
  return found->second.isPresent;
}

void HeapWatch::nodesMoved(Table* table) {
  if (TableWatch& watched = watch(table); watched.nodes == TableWatch::kAssumed) {
    watched.nodes = TableWatch::kMoving;
    for (auto& [key, field] : watched.fields) {
      retract(field.slot, "a table got a new key");
    }
  }
}

void HeapWatch::metatableChanged(Table* table) {
  retract(watch(table).metatable, "a table got another metatable");
}

void HeapWatch::stringMetatableChanged() {
  retract(stringMetatable_, "strings got another metatable");
}

void HeapWatch::tableWeakened(Table* table) { retractAll(watch(table), "a table became weak"); }

void HeapWatch::upvalueChanged(UpVal* upvalue) {
  upvalue->watched = 0;
  retract(know(obj2gco(upvalue)).content, "an upvalue was assigned");
}

}  // namespace tierup::lua

// The ways to find the slot of a short string. All are calls of one helper, so the optimizer knows
// which give the same slot, and which cannot.
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

Val find(Tracelet& t, Val table, const Operand& key, FieldSearch search, Val clue,
         int64_t offset = 0) {
  const bool mayMiss = search != FieldSearch::Settled && search != FieldSearch::Present;
  return call(t, Helper::FindField,
              {table, key.payload(), clue, t.integer(offset),
               mayMiss ? t.address(t.function.jit.absentSlot()) : t.integer(0),
               t.integer(Emitter::raw(search))});
}

Val findByCache(Tracelet& t, Val table, const Operand& key, FieldSearch search, size_t cache) {
  return find(t, table, key, search, t.word(t.function.caches), cache * sizeof(FieldCache));
}

Operand nameOf(Tracelet& t, TString* string) {
  TValue name;
  setsvalue(t.function.jit.mainThread(), &name, string);
  return t.constant(name);
}

Val probe(Tracelet& t, Val table, const Operand& key) {
  const Val hash = key.constant ? t.word(t.heap.hashSymbolOf(tsvalue(&*key.constant)))
                                : t.load(kStringHash, key.payload());
  return find(t, table, key, FieldSearch::Probe, hash);
}

TString* eventName(const Tracelet& t, TMS event) {
  return G(t.function.jit.mainThread())->tmname[event];
}

}  // namespace

Val findField(Tracelet& t, Val table, const Operand& key) {
  const size_t cache = t.saw(kSeenManyShapes) ? 0 : t.function.fields.cacheOf(t.pc());
  if (cache == 0) {
    return probe(t, table, key);
  }
  FieldSearch search = FieldSearch::Either;
  if (!t.saw(kSeenPlainMiss | kSeenMetaMiss)) {
    search = FieldSearch::Present;
  } else if (t.opcode() == OP_SELF && !t.saw(kSeenHit)) {
    // Any other field may have a node in tables from a template, which the profile has not seen.
    search = FieldSearch::Absent;
  }
  return findByCache(t, table, key, search, cache);
}

Val findSettledField(Tracelet& t, const Operand& table, const Operand& key) {
  if (table.constant && key.constant && !t.saw(kSeenMovingField)) {
    if (const uint32_t slot = t.heap.slotOf(hvalue(&*table.constant), tsvalue(&*key.constant))) {
      t.assume(slot);
      return find(t, table.payload(), key, FieldSearch::Settled, t.word(slot));
    }
    t.function.handle->profile[t.pc()].flags |= kSeenMovingField;
  }
  return findField(t, table.payload(), key);
}

Val findTemplateField(Tracelet& t, Val table, const TableTemplate& model, size_t position) {
  const Operand key = nameOf(t, model.keys[position]);
  if (position >= model.caches.size()) {
    return probe(t, table, key);
  }
  return find(t, table, key, FieldSearch::Present, t.address(model.symbol),
              offsetof(TableTemplate, caches) + (position * sizeof(FieldCache)));
}

Val loadField(Tracelet& t, Val table, TString* name) {
  return t.load(kFieldValue, probe(t, table, nameOf(t, name)));
}

Val loadHandler(Tracelet& t, Val metatable, TMS event) {
  return loadField(t, metatable, eventName(t, event));
}

Val loadOnlyField(Tracelet& t, Val metatable) {
  const Operand key = nameOf(t, eventName(t, TM_INDEX));
  return t.load(kFieldValue, findByCache(t, metatable, key, FieldSearch::Present, 0));
}

}  // namespace tierup::lua

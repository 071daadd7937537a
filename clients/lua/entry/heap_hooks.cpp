// The hooks through which Lua reports changes to what code may have assumed.
#include "clients/lua/profile/jit.h"
#include "clients/lua/vm/types.h"

using namespace tierup::lua;

void tierup_table_weakened(global_State* g, Table* table) {
  Jit::of(g)->heap().tableWeakened(table);
}

void tierup_slot_stored(lua_State* L, Table* table, const TValue* slot, const TValue* value) {
  Node* node = nodefromval(slot);
  const bool isNode = node >= table->node && node < table->node + sizenode(table);
  if (isNode && node->u.watched != 0 && !isIdentical(slot, value)) {
    node->u.watched = 0;
    Jit::of(G(L))->heap().fieldChanged(table, keystrval(node));
  }
}

void tierup_nodes_moved(lua_State* L, Table* table) { Jit::of(G(L))->heap().nodesMoved(table); }

int tierup_key_would_invalidate(lua_State* L, Table* table, const TValue* key) {
  return Jit::of(G(L))->heap().wouldInvalidate(table, key) ? 1 : 0;
}

int tierup_key_added(lua_State* L, Table* table, TString* key) {
  return Jit::of(G(L))->heap().keyAdded(table, key) ? 1 : 0;
}

void tierup_metatable_changed(lua_State* L, const TValue* object, Table* mt) {
  Jit* jit = Jit::of(G(L));
  if (!ttistable(object)) {
    if (jit != nullptr) {
      jit->heap().stringMetatableChanged();
    }
  } else if (hvalue(object)->metatable != mt) {
    jit->heap().metatableChanged(hvalue(object));
  }
}

void tierup_upvalue_stored(lua_State* L, UpVal* upvalue) {
  Jit::of(G(L))->heap().upvalueChanged(upvalue);
}

void tierup_upvalue_joined(lua_State* L, LClosure* closure) {
  Jit* jit = Jit::of(G(L));
  if (jit == nullptr || closure->p->function == nullptr) {
    return;
  }
  // Code knows a closure's upvalues by the closure's address, or from an earlier load.
  if (HeapWatch::isKnown(obj2gco(closure))) {
    jit->heap().forget(obj2gco(closure));
    closure->marked &= ~TIERUP_KNOWN;
  }
  jit->interruptNativeFrames(Trap::VariableEdited);
}

void tierup_local_edited(lua_State* L, const TValue* slot) {
  setTraps(L, Trap::VariableEdited);
  for (UpVal* upvalue = L->openupval; upvalue != nullptr; upvalue = upvalue->u.open.next) {
    if (upvalue->v.p == slot) {
      tierup_on_set_upvalue(L, upvalue);
    }
  }
}

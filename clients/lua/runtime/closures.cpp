#include "clients/lua/runtime/closures.h"

#include <span>

#include "clients/lua/memory/allocation.h"

namespace tierup::lua {

UpVal* openUpvalue(lua_State* L, StkId slot) {
  UpVal** link = &L->openupval;
  while (*link != nullptr && uplevel(*link) > slot) {
    link = &(*link)->u.open.next;
  }
  UpVal* next = *link;
  if (next != nullptr && uplevel(next) == slot) {
    return next;
  }
  global_State* g = G(L);
  auto* upvalue = tryNewObject<UpVal>(g, sizeof(UpVal), LUA_VUPVAL);
  if (upvalue == nullptr) {
    return nullptr;
  }
  upvalue->v.p = s2v(slot);
  upvalue->watched = 0;
  upvalue->u.open = {next, link};
  if (next != nullptr) {
    next->u.open.previous = &upvalue->u.open.next;
  }
  *link = upvalue;
  if (!isintwups(L)) {
    L->twups = g->twups;
    g->twups = L;
  }
  return upvalue;
}

LClosure* newClosure(lua_State* L, Proto* proto) {
  const int count = proto->sizeupvalues;
  auto* closure = tryNewObject<LClosure>(G(L), sizeLclosure(count), LUA_VLCL);
  if (closure == nullptr) {
    return nullptr;
  }
  closure->p = proto;
  closure->nupvalues = count;
  // An exit that runs out of memory may leave some of them so.
  for (UpVal*& upvalue : std::span(&closure->upvals[0], count)) {
    upvalue = nullptr;
    asm("");  // or the compiler makes a call of the loop
  }
  tierup_on_closure(L, closure);
  return closure;
}

// As lvm.c's `pushclosure`.
void pushClosure(lua_State* L, Proto* proto, const LClosure* enclosing, StkId base, StkId slot) {
  LClosure* closure = luaF_newLclosure(L, proto->sizeupvalues);
  closure->p = proto;
  tierup_on_closure(L, closure);
  setclLvalue2s(L, slot, closure);
  for (int n = 0; n < proto->sizeupvalues; ++n) {
    const Upvaldesc& source = proto->upvalues[n];
    UpVal* upvalue = source.instack != 0 ? luaF_findupval(L, base + source.idx)
                                         : (&enclosing->upvals[0])[source.idx];
    (&closure->upvals[0])[n] = upvalue;
    luaC_objbarrier(L, closure, upvalue);
  }
}

}  // namespace tierup::lua

#include "clients/lua/runtime/closures.h"

#include "clients/lua/memory/allocation.h"

namespace tierup::lua {
namespace {

/// luaF_findupval, but null if memory is short.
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
  auto* upvalue = tryAllocate<UpVal>(g, sizeof(UpVal), LUA_TUPVAL);
  if (upvalue == nullptr) {
    return nullptr;
  }
  adoptObject(g, upvalue, LUA_VUPVAL);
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

}  // namespace

LClosure* newClosure(lua_State* L, Proto* proto, const LClosure* enclosing, StkId base) {
  const int count = proto->sizeupvalues;
  auto* closure = tryAllocate<LClosure>(G(L), sizeLclosure(count), LUA_TFUNCTION);
  if (closure == nullptr) {
    return nullptr;
  }
  adoptObject(G(L), closure, LUA_VLCL);
  closure->p = proto;
  closure->nupvalues = count;
  UpVal** upvalues = closure->upvals;
  for (int n = 0; n < count; ++n) {
    const Upvaldesc& source = proto->upvalues[n];
    upvalues[n] = source.instack != 0 ? openUpvalue(L, base + source.idx)
                                      : (&enclosing->upvals[0])[source.idx];
    // The unfinished closure is garbage, which the collector frees without looking inside.
    if (upvalues[n] == nullptr) {
      return nullptr;
    }
  }
  tierup_on_closure(closure);
  return closure;
}

void pushClosure(lua_State* L, Proto* proto, const LClosure* enclosing, StkId base, StkId slot) {
  LClosure* closure = newClosure(L, proto, enclosing, base);
  if (closure == nullptr && G(L)->gcstopem == 0) {
    luaC_fullgc(L, 1);
    closure = newClosure(L, proto, enclosing, base);
  }
  if (closure == nullptr) {
    luaM_error(L);
  }
  setclLvalue2s(L, slot, closure);
}

}  // namespace tierup::lua

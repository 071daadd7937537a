// The hooks through which Lua reports what it is about to free.
#include "clients/lua/profile/jit.h"
#include "clients/lua/vm/roster.h"

using namespace tierup::lua;

void tierup_marking_done(global_State* g) { Jit::of(g)->finishMarking(); }

void tierup_close_state(lua_State* L) {
  delete Jit::of(G(L));
  delete G(L)->classes;
}

void tierup_thread_freed(lua_State* L, lua_State* thread) {
  if (Jit* jit = Jit::of(G(L))) {
    jit->forgetThread(thread);
  }
}

void tierup_object_freed(lua_State* L, GCObject* object) {
  global_State* g = G(L);
  // A state that is closing frees its objects after the last finalizer, and then the whole JIT.
  const bool hasRunItsLast = g->gcstp == GCSTPCLS && g->gcemergency == 0;
  if (hasRunItsLast) {
    return;
  }
  leaveRoster(g, object);
  if (Jit* jit = Jit::of(g)) {
    jit->forgetObject(object);
  }
}

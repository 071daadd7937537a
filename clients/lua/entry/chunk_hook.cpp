// The hook through which Lua reports a chunk that it has loaded.
#include "clients/lua/profile/jit.h"
#include "clients/lua/profile/twins.h"
#include "clients/lua/vm/roster.h"
#include "clients/sdk/transport/thread_state.h"

using namespace tierup::lua;

void tierup_chunk_loaded(lua_State* L, LClosure* closure) {
  if (Jit* jit = Jit::of(G(L)); jit != nullptr && !isFromFile(closure->p)) {
    tierup::sdk::runGuarded([&] { shareTwins(L, jit->directory(), closure); });
  }
  enrolProto(G(L), closure->p);
  tierup_on_closure(L, closure);
}

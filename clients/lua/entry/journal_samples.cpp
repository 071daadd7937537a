#include "clients/lua/entry/journal_samples.h"

#include <algorithm>

#include "clients/lua/entry/journal_words.h"

namespace tierup::lua {
namespace {

/// Lua allows 20 times as many frames, which would take longer than the time between two samples.
constexpr int kDeepestWalk = 10'000;

const lua_State* runningThreadOf(const Jit& jit) {
  const lua_State* L = jit.thread;
  return L == nullptr || L->status != LUA_OK || L->ci == &L->base_ci ? jit.mainThread() : L;
}

/// luaC_step is often not on the stack. This misses only the start of a generational collection.
bool isCollecting(const global_State* g, bool isInRegion) {
  const bool isInGenerationalSweep = g->gckind == KGC_GEN
                                         ? g->gcstate != GCSpropagate
                                         : g->gcstate == GCSswpallgc && g->sweepgc == nullptr;
  // Native code's helpers set it too, while they allocate.
  const bool isInStep = g->gcstopem != 0 && !isInRegion;
  return isInStep || g->gcstate == GCSatomic || isInGenerationalSweep;
}

/// Null for a C function. So too while the stack moves, or results replace the frame's function.
const Proto* protoRunningIn(tierup_callers* callers, const lua_State* L, const CallInfo* ci) {
  const StackValue* slot = ci->func.p;
  if (!isLua(ci) || slot < L->stack.p || slot >= L->stack_last.p ||
      !tierup_callers_can_read(callers, slot, sizeof(*slot)) || !ttisLclosure(&slot->val)) {
    return nullptr;
  }
  const auto* closure = reinterpret_cast<const LClosure*>(slot->val.value_.gc);
  if (!tierup_callers_can_read(callers, closure, sizeLclosure(0)) || closure->tt != LUA_VLCL) {
    return nullptr;
  }
  const Proto* proto = closure->p;
  const bool isProto =
      tierup_callers_can_read(callers, proto, sizeof(*proto)) && proto->tt == LUA_VPROTO;
  return isProto ? proto : nullptr;
}

/// False once no more are wanted.
bool addFrames(tierup_callers* callers, const lua_State* L) {
  const TString* lastSource = nullptr;
  const CallInfo* ci = L->ci;
  for (int depth = 0; depth < kDeepestWalk && ci != nullptr; ++depth, ci = ci->previous) {
    const Proto* proto = protoRunningIn(callers, L, ci);
    if (proto == nullptr || proto->source == lastSource) {
      continue;
    }
    // Native code leaves the position of an earlier function in a frame, until it calls the VM.
    const ptrdiff_t next = ci->u.l.savedpc - proto->code;
    const int line = next > 0 && next <= proto->sizecode
                         ? luaG_getfuncline(proto, static_cast<int>(next) - 1)
                         : proto->linedefined;
    const Chunk chunk(proto);
    if (!tierup_callers_add(callers, chunk.file(), chunk.text(), std::max(line, 1))) {
      return false;
    }
    lastSource = proto->source;
  }
  return true;
}

}  // namespace

// It reads only CallInfos: the stack may be in the middle of a move.
tierup_position findPosition(void* user, bool isInRegion) {
  const lua_State* L = runningThreadOf(*static_cast<Jit*>(user));
  const CallInfo* ci = L->ci;
  const bool isInLibrary = !isLua(ci);
  while (ci != nullptr && !isLua(ci)) {
    ci = ci->previous;
  }
  // The saved position is that of the next instruction, or of the first if none has saved it.
  return {ci != nullptr ? reinterpret_cast<const char*>(ci->u.l.savedpc) - 1 : nullptr, isInLibrary,
          isCollecting(G(L), isInRegion)};
}

// A coroutine does not know what resumed it, but the main thread started the chain.
void listCallers(void* user, tierup_callers* callers) {
  const auto& jit = *static_cast<Jit*>(user);
  const lua_State* L = runningThreadOf(jit);
  if (addFrames(callers, L) && L != jit.mainThread()) {
    addFrames(callers, jit.mainThread());
  }
}

}  // namespace tierup::lua

#include "clients/lua/memory/loan.h"

#include <algorithm>
#include <utility>

#include "clients/lua/memory/heap.h"
#include "clients/lua/memory/ledger.h"

namespace tierup::lua {
namespace {

/// The wait that the states with pages divide among them.
constexpr l_mem kShortestWait = l_mem{1} << 20U;
/// It comes out of what the JIT has left of its memory.
constexpr int kPercentOfLedger = 60;

bool hasDefaultPace(const global_State* g) {
  return g->gckind == KGC_GEN
             ? g->genminormul == LUAI_GENMINORMUL && getgcparam(g->genmajormul) == LUAI_GENMAJORMUL
             : getgcparam(g->gcpause) == LUAI_GCPAUSE;
}

bool mayBorrow(const global_State* g) {
  const Pool* pool = Pool::of(g);
  return pool != nullptr && pool->isOpen() && pool->classes.hasPages() &&
         g->is_memory_watched == 0 && hasDefaultPace(g) &&
         ledger::hasRoomFor(kShortestWait, kPercentOfLedger);
}

}  // namespace
}  // namespace tierup::lua

using namespace tierup::lua;

void tierup_lend(global_State* g) {
  g->loan =
      mayBorrow(g) ? std::max<l_mem>((kShortestWait / countStatesWithPages()) + g->GCdebt, 0) : 0;
  luaE_setdebt(g, g->GCdebt - g->loan);
}

void tierup_recall_loan(global_State* g) { luaE_setdebt(g, g->GCdebt + std::exchange(g->loan, 0)); }

void tierup_collector_steered(global_State* g, int request) {
  tierup_recall_loan(g);
  if (request == LUA_GCCOUNT || request == LUA_GCSTEP) {
    g->is_memory_watched = 1;
  }
}

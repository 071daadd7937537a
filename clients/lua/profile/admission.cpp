#include "clients/lua/profile/admission.h"

#include <algorithm>
#include <array>

#include "clients/lua/memory/ledger.h"
#include "clients/lua/profile/jit.h"
#include "clients/sdk/transport/thread_state.h"

namespace tierup::lua {
namespace {

struct Rung {
  /// Of the ledger, what a function on this rung may fill.
  int percent;
  /// The calls and iterations that lead to the next.
  int32_t warmup;
};
/// The rest of the ledger is for the code of the functions that are warm.
constexpr auto kRungs = std::to_array<Rung>({{60, 2'000}, {70, 20'000}, {80, 200'000}});
constexpr int kPercentAfterEviction = 75;

/// False if the functions that are running leave no room.
bool evictFor(lua_State* L, size_t bytes) {
  const auto hasRoom = [&] { return ledger::hasRoomFor(bytes, kPercentAfterEviction); };
  if (Jit* jit = Jit::of(G(L)); jit != nullptr && ledger::couldHold(bytes, kPercentAfterEviction)) {
    jit->evictUntil(L, hasRoom);
  }
  return ledger::hasRoomFor(bytes);
}

}  // namespace

bool admit(lua_State* L, Proto* proto) {
  Jit* jit = Jit::of(G(L));
  const size_t bytes = Function::bytesToWarm(proto) + (jit == nullptr ? Jit::kBytesToStart : 0);
  const Rung& rung = kRungs[std::min<size_t>(proto->refusals, kRungs.size() - 1)];
  if (ledger::hasRoomFor(bytes, rung.percent) ||
      (proto->refusals >= kRungs.size() && evictFor(L, bytes))) {
    return true;
  }
  proto->refusals += proto->refusals < kRungs.size() ? 1 : 0;
  proto->warmup = rung.warmup;
  return false;
}

void startAdmissionOver(Proto* proto) {
  proto->refusals = 1;
  proto->warmup = kRungs[0].warmup;
}

bool mayGrow(lua_State* L) {
  bool hasRoom = ledger::hasRoomFor(0);
  if (!hasRoom) {
    sdk::runGuarded([&] { hasRoom = evictFor(L, 0); });
  }
  return hasRoom;
}

bool admitInstruction(const Function& function) {
  constexpr int kAlwaysAdmitted = 256;
  constexpr size_t kBytesToTranslate = 900;
  return function.seenCount < kAlwaysAdmitted ||
         ledger::hasRoomFor(function.seenCount * kBytesToTranslate);
}

}  // namespace tierup::lua

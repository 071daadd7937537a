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
constexpr auto kRungs = std::to_array<Rung>({{70, 2'000}, {80, 20'000}, {90, 200'000}});
constexpr int kPercentAfterEviction = 85;

const Rung& rungOf(const Proto* proto) {
  return kRungs[std::min<size_t>(proto->refusals, kRungs.size() - 1)];
}

/// False if the functions that are running leave no room.
bool evictFor(lua_State* L, size_t bytes) {
  if (Jit* jit = Jit::of(G(L)); jit != nullptr && ledger::couldHold(bytes, kPercentAfterEviction)) {
    sdk::runGuarded([&] {
      jit->evictUntil(L, [&] { return ledger::hasRoomFor(bytes, kPercentAfterEviction); });
    });
  }
  return ledger::hasRoomFor(bytes);
}

/// For a prototype that has found no room. 0 if it has made some.
int32_t climb(lua_State* L, Proto* proto, size_t bytes) {
  const int32_t wait = rungOf(proto).warmup;
  if (proto->refusals < kRungs.size()) {
    ++proto->refusals;
    return wait;
  }
  return evictFor(L, bytes) ? 0 : wait;
}

}  // namespace

int32_t waitToWarm(lua_State* L, Proto* proto) {
  const size_t bytes =
      Function::bytesToWarm(proto) + (G(L)->jit == nullptr ? Jit::kBytesToStart : 0);
  return ledger::hasRoomFor(bytes, rungOf(proto).percent) ? 0 : climb(L, proto, bytes);
}

int32_t waitForCode(lua_State* L, Proto* proto) {
  return ledger::hasRoomFor(0) ? 0 : climb(L, proto, 0);
}

bool hasRoomForCallee(const Proto* proto) {
  return ledger::hasRoomFor(Function::bytesToWarm(proto), kRungs[1].percent);
}

void startAdmissionOver(Proto* proto) {
  proto->refusals = 1;
  proto->warmup = kRungs[0].warmup;
}

bool admitInstruction(const Function& function) {
  constexpr int kAlwaysAdmitted = 256;
  constexpr size_t kBytesToTranslate = 900;
  return function.seenCount < kAlwaysAdmitted ||
         ledger::hasRoomFor(function.seenCount * kBytesToTranslate);
}

}  // namespace tierup::lua

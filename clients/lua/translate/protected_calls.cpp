// `pcall` and `xpcall` of a function that is inlined. Native code raises no error by itself, so
// nothing protects it: a call into the VM from there is an exit, and the exit sets the real call
// up.
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

/// Where the call takes any number of results.
constexpr int kMostOpenResults = 2;

/// Whether it has called what is never done in place.
bool callsOutside(const Callee& callee) {
  const Function& function = *Function::of(callee.proto);
  for (int pc = 0; pc < callee.proto->sizecode; ++pc) {
    if ((function.profile(pc).flags & kSeenOpaqueCallee) != 0) {
      return true;
    }
  }
  return false;
}

void finishWithSuccess(Tracelet& t, int first, int count) {
  std::vector results{t.constant(makeValue(0, LUA_VTRUE))};
  for (int n = 0; n < count; ++n) {
    results.push_back(t.get(first + n));
  }
  finishCallWith(t, t.pc(), results);
}

}  // namespace

bool translateProtectedCall(Tracelet& t) {
  const int a = t.a();
  // Its own arguments come first. Lua puts `true` after them, and then the call.
  const int own = t.saw(kSeenXpcall) ? 2 : 1;
  const int base = a + (2 * own);
  const int arguments = t.valuesFrom(a + 1, t.b() - 1) - own;
  const int wanted = t.opcode() == OP_CALL ? t.c() - 1 : -1;
  const int results = wanted >= 0 ? std::max(wanted - 1, 0) : kMostOpenResults;
  // After an exit, the interpreter runs the return that follows a tail call, which Lua skips.
  const bool wouldShowLine = t.opcode() == OP_TAILCALL && t.function.proto->lineinfo != nullptr &&
                             t.function.proto->lineinfo[t.pc() + 1] != 0;
  if (wouldShowLine || t.saw(kSeenPcall) == t.saw(kSeenXpcall) || arguments < 0 ||
      t.saw(kSeenLuaCallee | kSeenOtherCallee | kSeenNeedOfProtection) ||
      !hasRoomForOpenResults(t.function.proto, base, results)) {
    return false;
  }
  const Callees callees = calleesOf(t, a + 1, base, arguments);
  if (callees.inlinable.empty() || std::ranges::any_of(callees.inlinable, callsOutside)) {
    return false;
  }
  guardBuiltin(t, a, own == 1 ? Builtin::Pcall : Builtin::Xpcall);
  if (own == 2) {
    t.guardType(t.get(a + 2).value, kLuaFunction | setOf(Leaf::LightFunction, Leaf::CFunction));
  }
  guardStackRoom(t, t.slot(a), 1 + own + arguments, t.integer(LUA_MINSTACK));
  const Operand function = t.get(a + 1);
  const std::vector<Val> values = t.callValues(a + own, arguments);
  const InlineSite site{
      base,        results,          wanted >= 0 ? ResultRule::Adjust : ResultRule::AtMost,
      LUA_MULTRET, TIERUP_PROTECTED, t.newLabel(),
      t.newLabel()};
  offerCallees(t, callees, function, base, arguments, [&](const Callee& callee, int) {
    for (int n = 0; n <= arguments; ++n) {
      t.pass(base + n, n == 0 ? function.value : values[n]);
    }
    offerInlineCall(t, callee, arguments, site);
  });
  t.opcode() == OP_CALL ? translateCall(t, false) : translateGenerically(t);
  t.goToNext();
  // No call into the VM has ended the callee's frame.
  t.place(site.left);
  t.exit();
  t.place(site.returned);
  for (int count = 0; wanted < 0 && count < results; ++count) {
    t.leaveIf(equal(t.op(Opcode::CountResults), count), Likelihood::Unknown,
              [&] { finishWithSuccess(t, base, count); });
  }
  finishWithSuccess(t, base, results);
  t.goToNext();
  return true;
}

}  // namespace tierup::lua

// `...`. A vararg function's frame lies above the function, the emptied parameters and the extra
// arguments of its call. In an inlined frame, those are its hidden values.
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

/// More are left to the generic translation.
constexpr int kMostValues = 16;

/// How many hidden values come before the extra arguments.
int leadingValues(const Tracelet& t) { return localOf(t.function.proto->numparams); }

Val ownExtraArguments(Tracelet& t) { return t.load(kFrameExtraArguments, t.frame()); }

Val valuesBelowFrame(Tracelet& t) {
  return t.select(t.op(Opcode::IsInlined), t.op(Opcode::HiddenCount),
                  ownExtraArguments(t) + leadingValues(t));
}

/// Of the region's own frame, from 0.
Val ownExtraArgument(Tracelet& t, Val index) {
  const Val count = ownExtraArguments(t);
  const Val isThere = below(index, count);
  const Val offset = t.select(isThere, index - count, t.integer(0));
  return t.select(isThere, t.load(kStackValue, t.slot(-1) + (offset << kSlotShift)), t.nil().value);
}

/// `areThere` says that the call has as many.
void copyExtraArguments(Tracelet& t, int count, bool areThere) {
  for (int n = 0; n < count; ++n) {
    const Val own = areThere ? t.load(shifted(kStackValue, (n - count) * kSlotSize), t.slot(-1))
                             : ownExtraArgument(t, t.integer(n));
    const Val hidden = t.emit(Opcode::GetHidden, {leadingValues(t) + n});
    t.set(t.a() + n, {t.refine(t.select(t.op(Opcode::IsInlined), hidden, own), kAny)});
  }
}

/// `select(x, ...)` needs no copy of the arguments. False if that may still be made.
bool translateSelect(Tracelet& t) {
  const int pc = t.pc() + 1;
  const Instruction call = t.code()[1];
  const int selector = t.a() - 1;
  const tierup_profile& profile = t.function.profile(pc);
  if ((GET_OPCODE(call) != OP_CALL && GET_OPCODE(call) != OP_TAILCALL) ||
      GETARG_A(call) != selector - 1 || usualBuiltin(profile) != Builtin::Select ||
      t.function.distrusted.contains(pc)) {
    return false;
  }
  if (isCountSelector(t.knownConstant(selector))) {
    guardBuiltin(t, selector - 1, Builtin::Select);
    finishCallWith(t, pc, {boxed(Leaf::Int, valuesBelowFrame(t) - leadingValues(t))});
    return true;
  }
  const int wanted = GET_OPCODE(call) == OP_CALL ? GETARG_C(call) - 1 : -1;
  if (wanted < 0 || wanted > kMostValues || Signature{profile.types.keys[0]}.leaf(0) != Leaf::Int) {
    return false;
  }
  guardBuiltin(t, selector - 1, Builtin::Select);
  const Val position = t.require(selector, kInt).payload();
  t.leaveIf(both(!t.op(Opcode::IsInlined), less(t.integer(0), position)), Likelihood::Usual, [&] {
    std::vector<Operand> results;
    results.reserve(wanted);
    for (int n = 0; n < wanted; ++n) {
      results.push_back({ownExtraArgument(t, position + (n - 1))});
    }
    finishCallWith(t, pc, results);
  });
  return false;
}

}  // namespace

Val frameOrigin(Tracelet& t) {
  return t.function.proto->is_vararg != 0 ? t.slot(-1) - (valuesBelowFrame(t) << kSlotShift)
                                          : t.slot(-1);
}

bool translateVararg(Tracelet& t) {
  const int wanted = t.c() - 1;
  if (wanted > kMostValues) {
    return false;
  }
  if (wanted >= 0) {
    copyExtraArguments(t, wanted, false);
    return true;
  }
  return translateSelect(t) ||
         dispatchOnOpenCount(
             t, t.pc() + 1,
             [&](int count) { return equal(valuesBelowFrame(t), leadingValues(t) + count); },
             [&](int count) { copyExtraArguments(t, count, true); });
}

}  // namespace tierup::lua

// The translation that is right for any operands: the frame is written, and a helper runs the
// instruction on the stack.
#include <utility>

#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

/// The registers that the helper may overwrite.
std::pair<int, int> overwrittenBy(const Tracelet& t) {
  const int a = t.a();
  switch (t.opcode()) {
    case OP_SELF:
      return {a, a + 2};
    case OP_FORPREP:
    case OP_FORLOOP:
      return {a, a + 4};
    case OP_VARARG:
      return {a, t.c() == 0 ? Tracelet::kAll : a + t.c() - 1};
    case OP_NEWTABLE:
    case OP_CLOSURE:
    case OP_CONCAT:
    case OP_CLOSE:
      return {a, Tracelet::kAll};
    case OP_TFORCALL:
      return {a + 4, Tracelet::kAll};
    case OP_TFORPREP:
      return {a, a};
    default:
      return {a, testAMode(t.opcode()) ? a + 1 : a};
  }
}

void leaveFrame(Tracelet& t, Val stage) {
  if (t.opcode() == OP_RETURN) {
    t.callVm(Helper::Execute, {t.context(), stage}, -1);
    t.op(Opcode::InlineLeave);
    t.returnValue(t.integer(TIERUP_RETURNED));
  } else {
    t.when(t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
      t.callVm(Helper::FinishTailCall, {t.context(), stage}, -1);
      t.op(Opcode::InlineLeave);
    });
    const Val code = t.callVm(Helper::TailCall, {t.context(), stage}, -1);
    t.op(Opcode::TailNative, code, t.load(field::kFrameFunction, t.frame()));
  }
  t.end();
}

}  // namespace

void translateGenerically(Tracelet& t) {
  const Val stage = t.integer(t.here().stage);
  if (t.opcode() == OP_RETURN || t.opcode() == OP_TAILCALL) {
    leaveFrame(t, stage);
    return;
  }
  const auto [first, end] = overwrittenBy(t);
  const Val jumps = t.opcode() == OP_TFORCALL
                        ? t.callVm(Helper::CallIterator,
                                   {t.context(), t.slot(t.a()), t.integer(t.c())}, first, end)
                        : t.callVm(Helper::Execute, {t.context(), stage}, first, end);
  const auto [next, jump] = successorsOf(t.function.proto, t.pc());
  t.count(t.opcode() == OP_TFORCALL ? -1 : 0);
  if (jump < 0) {
    t.checkTrap({next});
    t.continueAt({next});
    return;
  }
  if (next >= 0) {
    t.when(!jumps, Likelihood::Unknown, [&, next = next] {
      t.checkTrap({next});
      t.goTo({next}, 1 - t.jumpShare());
    });
  }
  t.checkTrap({jump});
  t.goTo({jump}, next >= 0 ? t.jumpShare() : 1);
}

}  // namespace tierup::lua

// Entering and leaving frames, branches, and the generic translation.
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

/// The lowest slot that the executor may overwrite.
int firstOverwritten(const Tracelet& t) {
  const Instruction& i = t.i();
  const Instruction& next =
      t.function.bytecode[std::min(t.pc() + 1, t.function.bytecode.size() - 1)];
  switch (i.opcode) {
    case STORE_FAST:
    case DELETE_FAST:
    case MAKE_CELL:
      return Frame::kFirstLocal + i.arg;
    case COPY_FREE_VARS:
      return stackSlot(t.function, -i.arg);
    case BINARY_OP:
      return next.opcode == STORE_FAST && (i.arg == NB_ADD || i.arg == NB_INPLACE_ADD)
                 ? Frame::kFirstLocal + next.arg
                 : t.operandSlot(0);
    // These may box a number that stays on the stack.
    case FOR_ITER:
    case GET_ANEXT:
    case IMPORT_FROM:
      return t.operandSlot(-1);
    case DICT_MERGE:
      return t.operandSlot(-i.arg - 3);
    default:
      return t.operandSlot(0);
  }
}

bool canDropLocals(const Tracelet& t, int returnPc) {
  return !t.function.isGenerator && (t.function.profile(returnPc).flags & kSeenFinalizer) == 0 &&
         !t.function.distrusted.contains(returnPc) &&
         t.function.code->co_nlocalsplus < static_cast<int>(Emitter::kMaxOperands);
}

/// Drops all of the frame but the instruction's operands, which it gives.
std::vector<Val> dropLocals(Tracelet& t) {
  std::vector<Operand> locals;
  for (int slot = stackSlot(t.function, 0) - 1; slot >= Frame::kCallableSlot; --slot) {
    locals.push_back(t.get(slot));
  }
  std::vector<Val> results;
  for (const Operand& operand : t.operands()) {
    results.push_back(operand.value);
  }
  t.at({t.pc(), Place::kLeaving});
  t.release(locals);
  return results;
}

}  // namespace

void translateGenerically(Tracelet& t) {
  t.save(-Payoff::kLostByExecutor -
         (t.saw(kSeenOutside) ? Payoff::kLostByShownLocal * t.function.code->co_nlocalsplus : 0));
  t.function.payoff.publications += t.saw(kSeenOutside) ? t.runs() : 0;
  Helper helper = t.i().opcode == FOR_ITER ? Helper::ExecuteIteration : Helper::Execute;
  if (t.i().opcode == CALL && t.saw(kSeenOutside) && !t.saw(kSeenPythonCall)) {
    helper = Helper::ExecuteOutsideCall;
  }
  const Val jumps = t.callVm(helper, {t.context(), t.slotAddress(0)}, firstOverwritten(t));
  if (t.i().jump >= 0) {
    t.leaveIf(jumps, Likelihood::Unknown, [&] {
      t.checkTrap({t.pc(), Place::kJumped});
      t.goTo(t.i().jump, sdk::jumpShare(t.profile()));
    });
  }
  t.checkTrap({t.pc(), Place::kDone});
  if (!t.i().fallsThrough) {
    t.exit(ExitKind::Interrupt);
    t.end();
  }
}

void leaveToDriver(Tracelet& t) {
  t.when(t.op(Opcode::IsInlined), Likelihood::Unknown, [&] { t.exit(ExitKind::Boundary); });
  t.returnValue(t.callVm(Helper::Leave, {t.context(), t.slotAddress(0)}, 0));
  t.end();
}

void translateBranch(Tracelet& t) {
  const int opcode = t.i().opcode;
  const Operand value = t.operand(0);
  const bool isForNone = opcode == POP_JUMP_IF_NONE || opcode == POP_JUMP_IF_NOT_NONE;
  const Val matches = isForNone
                          ? t.is(value, Py_None)
                          : equal(t.unbox(t.refine(value.value, kObject)), t.addressOf(Py_True));
  const Label taken = t.newLabel();
  t.jumpIf(opcode == POP_JUMP_IF_TRUE || opcode == POP_JUMP_IF_NONE ? matches : !matches, taken);
  t.finish({}, {value});
  t.goTo(t.pc() + 1, 1 - sdk::jumpShare(t.profile()));
  t.place(taken);
  t.finishByJump({value});
}

void translatePrologue(Tracelet& t) {
  const Function& function = t.function;
  std::vector<Operand> kept;
  std::vector<Operand> released;
  for (int local = 0; local < function.code->co_nlocalsplus; ++local) {
    if (local >= function.parameters) {
      kept.push_back(t.null());
    } else if (function.leafOf(local) == Leaf::Object || function.distrusted.contains(0) ||
               local >= static_cast<int>(Emitter::kMaxOperands)) {
      kept.push_back(t.local(local));
    } else {
      released.push_back(t.local(local));
      kept.push_back(asLocal(t, function, local, released.back()));
    }
  }
  for (size_t local = 0; local < kept.size(); ++local) {
    t.set(Frame::kFirstLocal + static_cast<int>(local), kept[local]);
  }
  t.at({0});
  t.release(released);
  t.goTo(0);
}

void translateReturn(Tracelet& t) {
  if (!canDropLocals(t, t.pc())) {
    return leaveToDriver(t);
  }
  t.when(!t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
    t.leaveIf(!equal(t.load(kFrameShown, t.frame()), 0), Likelihood::Unknown,
              [&] { leaveToDriver(t); });
  });
  t.at({t.pc()});
  const std::vector<Val> result = dropLocals(t);
  t.emit(Opcode::InlineReturn, {}, result);
  t.store(kSlot, t.frame(), result[0]);
  t.returnValue(t.integer(kReturned));
  t.end();
}

void returnItemsIfInlined(Tracelet& t) {
  const Bytecode& bytecode = t.function.bytecode;
  if (bytecode.returnedItems() > 0 && bytecode.isFollowedBy(t.pc(), RETURN_VALUE) &&
      canDropLocals(t, t.pc() + 1)) {
    t.when(t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
      t.emit(Opcode::InlineReturn, {}, dropLocals(t));
      t.exit(ExitKind::Boundary);
    });
  }
}

}  // namespace tierup::python

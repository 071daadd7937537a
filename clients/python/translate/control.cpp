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
  return (t.function.profile(returnPc).flags & kSeenFinalizer) == 0 &&
         !t.function.distrusted.contains(returnPc) &&
         t.function.locals + 1 < static_cast<int>(Emitter::kMaxOperands);
}

/// All of the frame but its stack, in the order in which CPython drops it.
std::vector<Operand> heldByFrame(Tracelet& t) {
  std::vector<Operand> held;
  for (int slot = stackSlot(t.function, 0) - 1; slot >= Frame::kCallableSlot; --slot) {
    held.push_back(t.get(slot));
  }
  return held;
}

double costOfPublishing(Tracelet& t) {
  t.function.payoff.publications += t.runs();
  return Payoff::kLostByShownLocal * t.function.locals;
}

/// The operands stay in native code's hands, which can often drop them with no change of a count.
void callOutside(Tracelet& t) {
  const Instruction& i = t.i();
  t.save(-Payoff::kLostByOutsideCall - costOfPublishing(t));
  PyObject* names = t.function.keywordsOf(i);
  const Val keywords = names != nullptr ? t.addressOf(names) : t.integer(0);
  const Operand result =
      t.ofObject(t.callVm(Helper::CallOutside,
                          {t.context(), t.slotAddress(0), t.slotAddress(t.operandSlot(0)),
                           t.integer(i.consumed), keywords},
                          t.operandSlot(i.consumed)));
  t.set(t.operandSlot(i.consumed), result);
  t.checkTrap({t.pc(), Place::kAnswered});
  t.finish({result});
}

}  // namespace

void translateGenerically(Tracelet& t) {
  const bool isCall = t.i().opcode == CALL;
  if (isCall && t.saw(kSeenOutside) && !t.saw(kSeenPythonCall | kSeenFinalizer) &&
      t.i().consumed <= static_cast<int>(Emitter::kMaxOperands) &&
      !t.function.distrusted.contains(t.pc())) {
    return callOutside(t);
  }
  t.save(-Payoff::kLostByExecutor - (t.saw(kSeenOutside) ? costOfPublishing(t) : 0));
  Helper helper = isCall ? Helper::ExecuteCall : Helper::Execute;
  helper = t.i().opcode == FOR_ITER ? Helper::ExecuteIteration : helper;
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

void unlinkOrLeave(Tracelet& t) {
  t.when(!t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
    t.when(!equal(t.load(kFrameShown, t.frame()), 0), Likelihood::Unknown, [&] {
      t.leaveIf(!t.call(Helper::Unlink, {t.context(), t.frame()}), Likelihood::Rare,
                [&] { leaveToDriver(t); });
    });
  });
  t.at({t.pc()});
}

void leaveWith(Tracelet& t, const Operand& result, const std::vector<Operand>& released) {
  t.at({t.pc(), Place::kLeaving});
  t.release(released);
  t.emit(Opcode::InlineReturn, {}, {result.value});
  t.store(kSlot, t.frame(), result.value);
  t.returnValue(t.integer(kReturned));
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

void translateHandledException(Tracelet& t) {
  const Val record = t.load(kThreadHandled, t.context());
  const Val old = t.load(kHandledException, record);
  const Operand value = t.operand(0);
  const Val object = t.toObject(value);
  const Val none = t.addressOf(Py_None);
  if (t.i().opcode == PUSH_EXC_INFO) {
    t.save(-Payoff::kLostByException);
    t.store(kHandledException, record, object);
    t.finish({t.ofObject(t.select(equal(old, 0), none, old)), t.retained(value)}, {});
  } else {
    t.store(kHandledException, record, t.select(equal(object, none), t.integer(0), object));
    t.finish({}, {t.ofObjectOrNull(old)});
  }
}

void translatePrologue(Tracelet& t) {
  const Function& function = t.function;
  std::vector<Operand> kept;
  std::vector<Operand> released;
  for (int local = 0; local < function.locals; ++local) {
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
  unlinkOrLeave(t);
  std::vector<Operand> held = heldByFrame(t);
  if (t.function.isGenerator) {
    held.insert(held.end() - 1, translateClosing(t));
  }
  leaveWith(t, t.operand(0), held);
}

void returnItemsIfInlined(Tracelet& t) {
  const Bytecode& bytecode = t.function.bytecode;
  if (bytecode.returnedItems() > 0 && bytecode.isFollowedBy(t.pc(), RETURN_VALUE) &&
      canDropLocals(t, t.pc() + 1)) {
    t.when(t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
      const std::vector<Operand> held = heldByFrame(t);
      std::vector<Val> items;
      for (const Operand& operand : t.operands()) {
        items.push_back(operand.value);
      }
      t.at({t.pc(), Place::kLeaving});
      t.release(held);
      t.emit(Opcode::InlineReturn, {}, items);
      t.exit(ExitKind::Boundary);
    });
  }
}

}  // namespace tierup::python

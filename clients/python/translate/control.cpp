// Entering and leaving a frame, and branches.
#include "clients/python/profile/recorder.h"
#include "clients/python/translate/consumers.h"
#include "clients/python/translate/routines.h"

namespace tierup::python {
namespace {

using namespace field;

Val positionOf(Tracelet& t, int unit) {
  return t.word(t.function.position) + (unit * sizeof(_Py_CODEUNIT));
}

void resumeGenerator(Tracelet& t) {
  const Function& function = t.function;
  const Val position = t.load(kFramePosition, t.frame());
  for (int pc = 0; pc < function.bytecode.size(); ++pc) {
    if (function.bytecode[pc].isResumption && countAt(function, pc) > 0) {
      t.leaveIf(equal(position, positionOf(t, function.bytecode[pc].start)), Likelihood::Unknown,
                [&] { t.goTo(function.startOf(pc)); });
    }
  }
  t.exit(ExitKind::Unseen);
  t.end();
}

bool hasLoop(const Bytecode& bytecode) {
  for (int pc = 0; pc < bytecode.size(); ++pc) {
    if (bytecode[pc].isLoopHeader) {
      return true;
    }
  }
  return false;
}

/// What a frame holds, in the order in which CPython drops it.
Operands contentsOfFrame(Tracelet& t) {
  Operands contents;
  for (int n = t.function.locals + t.i().base(); n-- > 0;) {
    contents.push_back(t.local(n));
  }
  contents.push_back(t.get(kFunctionSlot));
  return contents;
}

/// The result as a slot of the caller must have it: counted, unless it is immortal.
Operand takeResult(Tracelet& t) {
  const Operand result = t.operand(0);
  return result.ownership == Fact::kImmortal ? result : t.owned(t.steal(result));
}

void returnFromInlined(Tracelet& t) {
  t.op(Opcode::PopFrame);
  const Operands contents = contentsOfFrame(t);
  t.set(t.operandSlot(0), takeResult(t));
  t.reach(Stage::Leaving, 1);
  t.release(contents);
  t.op(Opcode::InlineReturn, t.operand(0).value);
}

/// A generator that has ended keeps only its code.
void clearGenerator(Tracelet& t, Val frame) {
  emitLeaveGenerator(t, t.context(), frame, t.integer(FRAME_CLEARED));
  t.store(kGeneratorHandled, frame, t.integer(0));
}

void returnFromOwnFrame(Tracelet& t) {
  const Val frame = t.frame();
  // Only a loop takes over a running frame.
  if (hasLoop(t.function.bytecode)) {
    t.guard(!equal(t.load(kFrameArrival, frame), kLent), ExitKind::Interrupt);
  }
  t.guard(equal(t.load(kFrameObject, frame), 0));
  const bool isGenerator = t.function.isGenerator;
  Operands contents = contentsOfFrame(t);
  if (isGenerator) {
    const Val handled = t.load(kGeneratorHandled, frame);
    t.guard(either(equal(handled, 0), equal(handled, t.addressOf(Py_None))));
    t.guard(equal(t.load(kFrameNames, frame), 0));
  } else {
    contents.push_back(t.owned(t.load(kFrameCode, frame) & ~Py_TAG_REFCNT));
  }
  t.set(t.operandSlot(0), takeResult(t));
  isGenerator ? clearGenerator(t, frame) : emitUnlink(t, t.context(), frame);
  t.reach(Stage::Leaving, 1);
  t.drop(contents);
  const Val result = t.pointerOf(t.operand(0));
  t.when(t.hasDeferred(), Likelihood::Rare,
         [&] { t.callVm(Helper::RunFinalizersAfterReturn, {}, t.slotCount()); });
  if (!isGenerator) {
    t.store(kDataStackTop, t.context(), frame);
  }
  t.returnValue(result);
}

}  // namespace

void translatePrologue(Tracelet& t) {
  if (t.function.isGenerator) {
    return resumeGenerator(t);
  }
  for (int n = t.function.parameters; n < t.function.locals; ++n) {
    t.set(kFirstLocalSlot + n, t.null());
  }
}

void translateResume(Tracelet& t) {
  // A collection that a new instance has made due runs here, not amid the caller's next statement.
  if (t.function.code->co_name == &_Py_ID(__init__)) {
    t.when(t.op(Opcode::IsInlined), Likelihood::Unknown, [&] { t.op(Opcode::Poll); });
  }
  t.when(!t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
    // Profilers pass over a frame that is still being set up.
    if (t.pc() > 0 && !t.function.isGenerator) {
      t.store(kFramePosition, t.frame(), positionOf(t, t.i().unit));
    }
    if ((t.i().arg & RESUME_OPARG_LOCATION_MASK) < RESUME_AFTER_YIELD_FROM) {
      t.op(Opcode::Poll);
    }
  });
}

void translateBranch(Tracelet& t) {
  const int opcode = t.i().opcode;
  const bool isOnNone = opcode == POP_JUMP_IF_NONE || opcode == POP_JUMP_IF_NOT_NONE;
  const Operand value = t.operand(0);
  const Val matches = t.is(value, isOnNone ? Py_None : Py_True);
  const bool jumpsOnMatch = opcode == POP_JUMP_IF_NONE || opcode == POP_JUMP_IF_TRUE;
  // None and the booleans have no count.
  const auto released = [&](bool hasMatched) {
    return isOnNone && !hasMatched ? Operands{value} : Operands();
  };
  const double share = jumpShareOf(t);
  t.leaveIf(jumpsOnMatch ? matches : !matches, Likelihood::Unknown,
            [&] { t.finishByJump(released(jumpsOnMatch), share); });
  t.finish({}, released(!jumpsOnMatch));
  t.goTo(t.function.startOf(t.pc() + 1), 1 - share);
}

void translateReturn(Tracelet& t) {
  const bool isGeneric = !t.function.isCallable || t.saw(kSeenFrameObject | kSeenFinalizer) ||
                         t.function.distrusted.contains(t.pc());
  const Label own = t.newLabel();
  t.jumpIf(!t.op(Opcode::IsInlined), own);
  if (!isGeneric && !t.function.isGenerator &&
      t.function.locals < Emitter::raw(Emitter::kMaxOperands)) {
    const Fact result = t.fact(t.operandSlot(0));
    returnFromInlined(t);
    t.fact(t.operandSlot(0)) = result;
  }
  // A caller that was translated earlier may still offer to inline this.
  t.exit();
  t.place(own);
  if (isGeneric) {
    t.returnValue(t.callVm(Helper::ReturnValue, {t.context(), t.frame()}, 0));
  } else {
    startAgainOr(t, [&] {
      returnFromOwnFrame(t);
      t.end();
    });
  }
}

}  // namespace tierup::python

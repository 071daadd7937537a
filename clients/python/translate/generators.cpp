// Making generators and coroutines, resuming them, and their yields.
#include "clients/python/translate/consumers.h"

namespace tierup::python {
namespace {

using namespace field;

Val frameOf(Val generator) { return generator - kGeneratorStart; }

bool isCoroutine(const Function& function) {
  return (function.code->co_flags & kGeneratorFlags) == CO_COROUTINE;
}

bool hasCell(const Function& function, int local) {
  for (int pc = 0; pc < function.bytecode.firstPc(); ++pc) {
    if (function.bytecode[pc].opcode == MAKE_CELL && function.bytecode[pc].arg == local) {
      return true;
    }
  }
  return false;
}

/// Its frame, checked to be one that the function's native code can go on with.
Val resumableFrame(Tracelet& t, const Function& callee) {
  const Kind kind = isCoroutine(callee) ? Kind::Coroutine : Kind::Generator;
  const Val frame = frameOf(t.exact(t.iterator(), kind));
  t.choose(equal(t.load(kFrameCode, frame) & ~Py_TAG_REFCNT, t.addressOf(callee.code)));
  const Val progress = t.load(kGeneratorState, frame);
  t.check(less(progress, FRAME_EXECUTING));
  t.check(both(equal(t.load(kFrameGlobals, frame), t.addressOf(callee.globals)),
               equal(t.load(kFrameBuiltins, frame), t.addressOf(callee.builtins))));
  if (t.i().opcode == SEND) {
    t.check(either(t.is(t.operand(0), Py_None), !equal(progress, FRAME_CREATED)));
  }
  return frame;
}

void resume(Tracelet& t, Function& callee) {
  const bool isLoop = t.i().opcode == FOR_ITER;
  const Val frame = resumableFrame(t, callee);
  const Arrival arrival = isLoop ? arrivalOfLoop(t.function.code, t.i().unit) : kCalledNatively;
  if (arrival == kForList || arrival == kForSet) {
    t.store(kGeneratorSink, frame, t.pointerOf(t.operand(-1 - kIteratorSlots)));
  }
  const bool sendsNone = isLoop || t.operand(0).constant == Py_None;
  const Val sent = sendsNone ? t.addressOf(Py_None) | Py_TAG_REFCNT : t.slotFor(t.operand(0));
  // Nothing exits before the call: the place only says what stays in the frame.
  t.reach(Stage::Called, 0);
  const Val result =
      t.callVm(Helper::ResumeGenerator,
               {t.context(), t.ownFrame(), frame, t.addressOf(&callee), sent, t.integer(arrival)},
               t.operandSlot(0));
  t.reach(Stage::Called, 0);
  t.checkOutcome(result);
  const Operand given = t.owned(result);
  t.set(t.operandSlot(0), given);
  t.leaveIf(!less(t.load(kGeneratorState, frame), FRAME_EXECUTING), Likelihood::Unknown,
            [&] { t.finishByJump(isLoop ? Operands{given} : Operands(), jumpShareOf(t)); });
}

void suspend(Tracelet& t) {
  t.guard(!equal(t.load(kFrameArrival, t.frame()), kLent), ExitKind::Interrupt);
  const Val value = t.steal(t.operand(0));
  // Nothing exits from here: the place only says what stays in the frame.
  t.reach(Stage::Done, 0);
  t.callVm(Helper::YieldValue, {t.context(), t.frame(), t.integer(FRAME_SUSPENDED + t.i().arg)}, 0);
  t.returnValue(value);
  t.end();
}

}  // namespace

Operand startGenerator(Tracelet& t, const Function& callee, const Operand& function,
                       const Operands& parameters) {
  const bool iterates = callee.start.preamble == Preamble::Iterates;
  const Val generator =
      t.call(Helper::NewGenerator, {t.context(), t.pointerOf(function), t.addressOf(&callee),
                                    iterates ? t.pointerOf(parameters[0]) : t.integer(0)});
  t.guard(!equal(generator, 0));
  const int sort = callee.code->co_flags & kGeneratorFlags;
  if (sort != CO_ASYNC_GENERATOR) {
    const Val type = t.addressOf(sort == CO_COROUTINE ? &PyCoro_Type : &PyGen_Type);
    t.known(kBuiltinType, generator, type);
    t.known(kObjectType, generator, type);
  }
  const Val frame = frameOf(generator);
  for (int n = 0; n < std::ssize(parameters); ++n) {
    const Field slot = shifted(kFrameSlot, n << kPointerShift);
    hasCell(callee, n) ? t.fill(kCellContent, t.load(slot, frame), parameters[n])
                       : t.store(slot, frame, t.slotFor(parameters[n]));
  }
  return t.owned(generator);
}

Plan planResumption(Tracelet& t, Function& callee) {
  const bool isPlain = callee.isGenerator && callee.isCallable && callee.globals != nullptr &&
                       (t.i().opcode == SEND || !isCoroutine(callee));
  return isPlain ? Plan([&t, &callee] { resume(t, callee); }) : nullptr;
}

void translateSend(Tracelet& t) {
  Cases(t)
      .addTargets([&](Target target) { return planResumption(t, *Function::numbered(target.id)); })
      .emit();
}

void translateGetDelegate(Tracelet& t) {
  const Kind wanted = t.i().opcode == GET_AWAITABLE ? Kind::Coroutine : Kind::Generator;
  const Plan plan = [&] {
    const Val frame = frameOf(t.exact(t.operand(0), wanted));
    if (wanted == Kind::Coroutine) {
      t.check(equal(t.load(kGeneratorState, frame), FRAME_CREATED));
    }
    t.finishWithIterator(t.owned(t.steal(t.operand(0))), {});
  };
  Cases(t)
      .addSignatures([&](Signature kinds) { return kinds[0] == wanted ? plan : nullptr; })
      .emit();
}

void translateYield(Tracelet& t) {
  const int pc = t.pc();
  const auto absorb = [&](const Step& step, Arrival) {
    t.finishThrough(pc + 2, t.operandSlot(0), t.null(),
                    step(t.operand(0), t.load(kGeneratorSink, t.frame())));
  };
  // What it is sent must go unused.
  t.function.bytecode.isFollowedBy(pc + 1, POP_TOP) ? absorbOr(t, absorb, [&] { suspend(t); })
                                                    : suspend(t);
}

}  // namespace tierup::python

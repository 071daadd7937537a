// Resuming generators, and their own ways in and out. Once a resumption is inlined, what a yield
// stores is forwarded to the next one's loads.
#include "clients/python/runtime/generators.h"

#include <algorithm>

#include "clients/python/profile/builtins.h"
#include "clients/python/runtime/objects.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

Field slotOf(int n) { return shifted(kGeneratorSlot, int64_t{n} << kPointerShift); }

Val ownGenerator(Tracelet& t) { return t.unbox(t.get(Frame::kCallableSlot).value); }

Val addressOfInstruction(Tracelet& t, int pc) {
  return t.addressOf(t.function.code) + (offsetof(PyCodeObject, co_code_adaptive) +
                                         (t.function.bytecode[pc].start * sizeof(_Py_CODEUNIT)));
}

/// Moves the generator's slots into the frame.
void takeSlots(Tracelet& t, Val generator, int count) {
  const Function& function = t.function;
  Val tags = t.integer(0);
  for (int n = function.locals; n < count; ++n) {
    tags = tags | t.load(slotOf(n), generator);
  }
  t.when(hasBits(tags, Py_TAG_REFCNT), Likelihood::Rare,
         [&] { t.guard(t.call(Helper::OwnStack, {generator})); });
  for (int n = 0; n < count; ++n) {
    const Val object = t.load(slotOf(n), generator) & ~int64_t{Py_TAG_REFCNT};
    const bool isBound = n < function.parameters && function.bytecode.isFixed(n);
    t.set(Frame::kFirstLocal + n, isBound ? t.ofObject(object) : t.ofObjectOrNull(object));
  }
}

/// Which operand is the generator. A call's other operands are checked.
int checkResumer(Tracelet& t) {
  if (t.i().opcode != CALL) {
    return -1;
  }
  const bool sends = t.saw(kSeenSelf);
  t.choose(both(t.is(t.operand(0), callableOf(sends ? Builtin::Send : Builtin::Next)),
                t.isType(t.operand(1).value, sends ? kPresent : kNull)));
  return sends ? 1 : 2;
}

}  // namespace

void translateGeneratorPrologue(Tracelet& t) {
  const Function& function = t.function;
  if (function.distrusted.contains(0)) {
    return leaveToDriver(t);
  }
  std::vector<int> resumptions;
  for (int pc = 0; pc < function.bytecode.size(); ++pc) {
    if (function.bytecode[pc].isResumption && function.profile(pc).count > 0) {
      resumptions.push_back(pc);
    }
  }
  // The start comes last, being the rarest.
  std::ranges::reverse(resumptions);
  const Val generator = ownGenerator(t);
  const Operand sent = t.local(0);
  const Val position = t.load(kGeneratorPosition, generator);
  for (const int pc : resumptions) {
    t.leaveIf(equal(position, addressOfInstruction(t, pc)), Likelihood::Unknown, [&] {
      const int count = function.locals + function.bytecode[pc].depth - 1;
      takeSlots(t, generator, count);
      t.set(Frame::kFirstLocal + count, sent);
      t.store(kGeneratorState, generator, t.integer(FRAME_EXECUTING));
      t.store(kGeneratorOuterHandled, generator, t.load(kThreadHandled, t.context()));
      t.store(kThreadHandled, t.context(), generator + kHandled);
      t.goTo(pc, 1.0 * function.profile(pc).count / static_cast<double>(function.entries()));
    });
  }
  t.exit(ExitKind::Unseen);
  t.end();
}

void translateYield(Tracelet& t) {
  const Function& function = t.function;
  t.function.payoff.yields += t.runs();
  unlinkOrLeave(t);
  const Val generator = ownGenerator(t);
  const int count = function.locals + t.i().base();
  for (int n = 0; n < count; ++n) {
    if (n >= function.locals || !function.bytecode.isFixed(n)) {
      t.store(slotOf(n), generator,
              t.call(Helper::Reference, {t.local(n).value, t.addressOf(smallInt(0))}));
    }
  }
  t.store(kGeneratorTop, generator, generator + slotOf(count).offset);
  t.store(kGeneratorPosition, generator, addressOfInstruction(t, t.pc() + 1));
  t.store(kGeneratorState, generator, t.integer(FRAME_SUSPENDED + t.i().arg));
  t.store(kThreadHandled, t.context(), t.load(kGeneratorOuterHandled, generator));
  t.store(kGeneratorOuterHandled, generator, t.integer(0));
  leaveWith(t, t.operand(0), {t.get(Frame::kCallableSlot)});
}

Operand translateClosing(Tracelet& t) {
  const Val generator = ownGenerator(t);
  const Val function = t.made(t.call(Helper::CloseGenerator, {t.context(), generator}));
  t.known(kGeneratorState, generator, t.integer(FRAME_CLEARED));
  return t.ofObject(function);
}

Plan planResumption(Tracelet& t, Function* callee) {
  if (callee == nullptr || callee->globals == nullptr ||
      (t.i().opcode == CALL && t.saw(kSeenSelf) && t.saw(kSeenNoSelf))) {
    return nullptr;
  }
  return [=, &t] {
    const Instruction& i = t.i();
    const int position = checkResumer(t);
    const Operand operand = t.operand(position);
    const Val generator = t.instanceOf(
        operand, (callee->code->co_flags & CO_COROUTINE) != 0 ? &PyCoro_Type : &PyGen_Type);
    t.choose(equal(t.load(kGeneratorCode, generator) & ~int64_t{Py_TAG_REFCNT},
                   t.addressOf(callee->code)));
    const Val state = t.load(kGeneratorState, generator);
    t.check(less(state, FRAME_EXECUTING));
    t.check(both(equal(t.load(kGeneratorGlobals, generator), t.addressOf(callee->globals)),
                 equal(t.load(kGeneratorBuiltins, generator), t.addressOf(callee->builtins))));
    const bool sends = i.opcode == SEND || position == 1;
    const Operand sent = sends ? t.operand(i.consumed - 1) : t.constant(Py_None);
    t.check(either(t.is(sent, Py_None), !equal(state, FRAME_CREATED)));
    invoke(t, *callee, t.retained(t.ofObject(generator)), {t.retained(sent)}, i.consumed);
  };
}

bool translateResumption(Tracelet& t, void (*otherwise)(Tracelet&)) {
  tierup_distribution seen = t.profile().targets;
  seen.other += t.profile().types.counts[0];
  return dispatchOnTargets(
      t, seen, [&](Target target) { return planResumption(t, Function::all[target.id]); },
      otherwise);
}

void completeResumption(Tracelet& t, const Operand& result) {
  const Instruction& i = t.i();
  const int position = i.opcode != CALL ? -1 : (t.saw(kSeenSelf) ? 1 : 2);
  const Val isOver =
      !less(t.load(kGeneratorState, t.unbox(t.operand(position).value)), FRAME_COMPLETED);
  if (i.opcode == CALL && i.arg == 1) {
    // The driver raises StopIteration.
    t.guard(!isOver, ExitKind::Interrupt);
  } else {
    t.leaveIf(isOver, Likelihood::Unknown, [&] {
      if (i.opcode == CALL) {
        t.finish({t.operand(3)}, {result, t.operand(2), t.operand(0)});
        return t.goTo(t.pc() + 1);
      }
      const Operand dropped = t.operand(0);
      t.set(t.operandSlot(0), result);
      t.finishByJump({dropped});
    });
  }
  t.finish({result});
}

}  // namespace tierup::python

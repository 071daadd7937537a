// Runs a Python function whose parameters are ready, and offers to inline it.
#include "clients/python/profile/recorder.h"
#include "clients/python/translate/binding.h"
#include "clients/python/translate/handlers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

/// A longer callee would not be inlined, so it is not translated and sent for nothing.
constexpr int kLongestCallee = 250;

/// A FOR_ITER takes its jump if the `__next__` has raised StopIteration.
void leaveIfIterationEnds(Tracelet& t, Val result) {
  t.leaveIf(equal(result, 0), Likelihood::Unknown, [&] {
    t.guard(!equal(t.load(kThreadException, t.context()), 0), ExitKind::Interrupt);
    const Val outcome =
        t.callVm(Helper::EndIteration, {t.context(), t.ownFrame()}, t.operandSlot(0));
    t.reach(Stage::Ran, 0);
    t.checkOutcome(outcome);
    t.finishByJump({}, jumpShareOf(t));
  });
}

void call(Tracelet& t, Function& callee, int kept) {
  const int base = t.function.code->co_framesize;
  const Variable result = t.newVariable(Rep::Int);
  const Label returned = t.newLabel();
  const Label called = t.newLabel();
  t.write(result, t.integer(0));
  const bool isOffered = obstacleToInlining(callee) == nullptr;
  const int64_t word = isOffered ? wordForCallee(t) : 0;
  const Label ended = word != 0 ? t.newLabel() : returned;
  if (isOffered) {
    t.emit(Opcode::InlineCall, {callee.handle->id, base, t.operandSlot(kept), 1, 0, word,
                                Emitter::raw(ended), Emitter::raw(called)});
    t.countCall(t.share());
  }
  t.write(result, t.callVm(Helper::CallPython,
                           {t.context(), t.ownFrame(), t.emit(Opcode::SlotAddress, {base}),
                            t.addressOf(&callee), t.integer(callee.code->co_framesize)},
                           t.operandSlot(kept)));
  if (word != 0) {
    t.jump(called);
    t.place(ended);
    t.jumpIf(equal(t.op(Opcode::CountResults), 1), returned, Likelihood::Unknown);
    t.write(result, takeNote(t, kept));
  }
  t.place(called);
  t.reach(Stage::Called, kept);
  t.i().opcode == FOR_ITER ? leaveIfIterationEnds(t, t.read(result))
                           : t.checkOutcome(t.read(result));
  t.set(t.operandSlot(kept), t.owned(t.read(result)));
  t.place(returned);
  t.fact(t.operandSlot(kept)) = {};
}

}  // namespace

const char* obstacleToInlining(const Function& callee) {
  if (callee.isGenerator) {
    return "it is a generator or a coroutine";
  }
  if (countAt(callee, 0) == 0) {
    return "it has no profile";
  }
  const Bytecode& bytecode = callee.bytecode;
  if (bytecode.size() > kLongestCallee || callee.code->co_framesize > kLargestInlinedFrame ||
      std::cmp_greater_equal(callee.locals, Emitter::kMaxOperands)) {
    return "it is too long, or has too many variables";
  }
  for (int pc = 0; pc < bytecode.size(); ++pc) {
    // A profiler must find the function that the time goes to.
    if (bytecode[pc].isLoopHeader && countAt(callee, pc) > 0) {
      return "it has a loop";
    }
    if (bytecode[pc].opcode == RETURN_VALUE &&
        ((callee.profile(pc).flags & (kSeenFinalizer | kSeenFrameObject)) != 0 ||
         callee.distrusted.contains(pc))) {
      return "its frame is looked at, or holds what takes CPython to free";
    }
  }
  return nullptr;
}

Function* calleeTaking(PyObject* callable, int arguments) {
  Function* callee = callable != nullptr ? Function::behind(callable) : nullptr;
  return callee != nullptr && callee->parameters == arguments &&
                 callee->code->co_argcount == arguments && planArguments(callee, {arguments, {}})
             ? callee
             : nullptr;
}

void checkFunction(Tracelet& t, Val function, const Function& callee) {
  t.checkInstance(function, &PyFunction_Type);
  t.assume(program().symbolOf(callee.code));
  t.choose(equal(t.load(callee.wasReplaced ? kFunctionCode : kLastingCode, function),
                 t.addressOf(callee.code)));
  // As `isCalledInPlace`.
  const Val call = t.load(kFunctionCall, function);
  t.check(either(equal(call, external(t, Helper::RoutedCall)),
                 equal(call, external(t, Helper::StockCall))));
  t.check(both(equal(t.load(kFunctionGlobals, function), t.addressOf(callee.globals)),
               equal(t.load(kFunctionBuiltins, function), t.addressOf(callee.builtins))));
}

Operand invoke(Tracelet& t, Function& callee, const Operand& function, const Operands& parameters,
               int kept, const Operands& spent) {
  const int base = t.function.code->co_framesize;
  t.set(base + kFunctionSlot, function);
  for (int n = 0; n < std::ssize(parameters); ++n) {
    t.set(base + kFirstLocalSlot + n, parameters[n]);
  }
  t.reach(Stage::Calling, kept);
  t.drop(spent);
  t.requireExceptionMade();
  if (callee.isGenerator) {
    t.set(t.operandSlot(kept), startGenerator(t, callee, function, parameters));
  } else {
    call(t, callee, kept);
  }
  t.reach(Stage::Returned, kept + 1);
  if (callee.isGenerator) {
    t.drop({function});
  }
  return t.operand(kept);
}

}  // namespace tierup::python

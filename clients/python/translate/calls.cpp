// Calls of Python functions and classes, and the offers to inline them.
#include <bit>

#include "clients/python/profile/recorder.h"
#include "clients/python/runtime/shapes.h"
#include "clients/python/translate/binding.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

/// A longer callee would not be inlined, so it is not translated and sent for nothing.
constexpr int kLongestCallee = 250;

void checkSelf(Tracelet& t, bool hasSelf) {
  const Val isNull = equal(t.pointerOf(t.operand(1)), 0);
  t.choose(hasSelf ? !isNull : isNull);
}

Plan planFunctionCall(Tracelet& t, Function* callee, bool hasSelf) {
  const std::optional<ArgumentPlan> plan = planArguments(t, callee, t.i().arg + (hasSelf ? 1 : 0));
  if (!plan) {
    return nullptr;
  }
  return [=, &t] {
    checkSelf(t, hasSelf);
    CheckedCall call(t, t.pointerOf(t.operand(0)), *callee, *plan);
    invoke(t, *callee, t.operand(0), call.bind(t.operands(hasSelf ? 1 : 2)), 0);
  };
}

/// The method's parts take its place, which gives the same call to whatever runs it. They may be
/// there already: a profiled `super().f()` or `Class.f()` binds a method, and its translation does
/// not.
Plan planBoundCall(Tracelet& t, Function* callee) {
  const std::optional<ArgumentPlan> plan = planArguments(t, callee, t.i().arg + 1);
  if (!plan) {
    return nullptr;
  }
  return [=, &t] {
    const Operand method = t.operand(0);
    const Val object = t.pointerOf(method);
    const Val isBound = equal(t.pointerOf(t.operand(1)), 0);
    const Variable function = t.newVariable(Rep::Int);
    t.write(function, object);
    t.when(isBound, Likelihood::Unknown, [&] {
      t.checkInstance(object, &PyMethod_Type);
      t.write(function, t.load(kMethodFunction, object));
    });
    CheckedCall call(t, t.read(function), *callee, *plan);
    t.when(isBound, Likelihood::Unknown, [&] {
      t.set(t.operandSlot(0), t.retained(t.read(function)));
      t.set(t.operandSlot(1), t.retained(t.load(kMethodSelf, object)));
      t.at(t.here());
      // A finalizer could undo the checks, so only an exit may run one.
      t.emit(Opcode::Release, {}, {method.value});
    });
    t.setFacts(t.operandSlot(0), t.operandSlot(2));
    t.at(t.here());
    invoke(t, *callee, t.operand(0), call.bind(t.operands(1)), 0);
  };
}

Plan planConstruction(Tracelet& t, PyTypeObject* type) {
  PyObject* initializer = plainInitializerOf(type);
  Function* callee = initializer != nullptr ? Function::behind(initializer) : nullptr;
  const std::optional<ArgumentPlan> plan = planArguments(t, callee, t.i().arg + 1);
  if (!plan || (callee->code->co_flags & CO_VARARGS) != 0) {
    return nullptr;
  }
  return [=, &t] {
    checkSelf(t, false);
    t.checkClass(t.operand(0), type);
    CheckedCall call(t, t.constantPointer(initializer), *callee, *plan);
    const Operand instance = t.owned(allocateInstance(t, type));
    t.set(t.operandSlot(1), t.copyOf(instance));
    invoke(t, *callee, t.constant(initializer), call.bind(t.operands(1)), 1);
  };
}

/// For `*` of a tuple of this size, and no keywords.
Plan planSpreadCall(Tracelet& t, Function* callee, int count) {
  const std::optional<ArgumentPlan> plan = planArguments(t, callee, count);
  if (!plan) {
    return nullptr;
  }
  return [=, &t] {
    const Val tuple = t.exact(t.operand(2), Kind::Tuple);
    t.choose(equal(lengthOf(t, tuple, Kind::Tuple), count));
    const Val named = t.pointerOf(t.operand(3));
    if (t.saw(kSeenKeywords)) {
      checkEmptyDict(t, t.borrowed(t.nonNull(named)));
    } else {
      t.check(equal(named, 0));
    }
    CheckedCall call(t, t.pointerOf(t.operand(0)), *callee, *plan);
    Operands arguments;
    for (int n = 0; n < count; ++n) {
      arguments.push_back(t.borrowed(itemOf(t, tuple, Kind::Tuple, t.integer(n))));
    }
    invoke(t, *callee, t.operand(0), call.bind(arguments, true), 0);
  };
}

/// The method of a list, a dictionary or a set may have been bound earlier.
Plan planBuiltinCall(Tracelet& t, Builtin builtin, Signature kinds) {
  const bool isBound = t.saw(kSeenBoundBuiltin);
  const bool hasSelf = t.saw(kSeenSelf);
  const Expansion expansion = expandBuiltin(t, builtin, kinds, t.i().arg + (hasSelf || isBound));
  PyObject* callable = program().builtins().callableOf(builtin);
  if (!expansion || (isBound && (hasSelf || !Py_IS_TYPE(callable, &PyMethodDescr_Type)))) {
    return nullptr;
  }
  return [=, &t] {
    checkSelf(t, hasSelf);
    Operands arguments = t.operands(hasSelf ? 1 : 2);
    if (isBound) {
      const Val method = t.instanceOf(t.operand(0), &PyCFunction_Type);
      t.check(equal(t.load(kCFunctionDefinition, method),
                    t.addressOf(as<PyMethodDescrObject>(callable)->d_method)));
      arguments.insert(arguments.begin(), t.borrowed(t.load(kCFunctionSelf, method)));
    } else {
      t.check(t.is(t.operand(0), callable));
    }
    expansion(arguments);
  };
}

/// What the instruction does with its function's result. Anything unusual is left to an exit.
void takeResult(Tracelet& t, int kept) {
  const Instruction& i = t.i();
  const Operand result = t.operand(kept);
  Operands released;
  for (int turn = 0; turn < kept; ++turn) {
    released.push_back(t.operand(i.opcode == BINARY_OP ? turn : kept - 1 - turn));
  }
  if (i.produced == 0) {
    released.insert(released.begin(), result);
    t.finish({}, released);
  } else if (kept == 1) {
    t.guard(t.is(result, Py_None), ExitKind::Interrupt);
  } else if (kept == 2 && i.opcode == COMPARE_OP) {
    t.guard(either(t.is(result, Py_True), t.is(result, Py_False)));
    t.finish({t.ofBool(t.is(result, Py_True))}, released);
  } else if (kept == 2) {
    t.guard(!t.is(result, Py_NotImplemented));
    t.finish({result}, released);
  }
}

}  // namespace

const char* obstacleToInlining(const Function& callee) {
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
  return callee != nullptr && !callee->isGenerator && callee->parameters == arguments &&
                 callee->code->co_argcount == arguments
             ? callee
             : nullptr;
}

void checkFunction(Tracelet& t, Val function, const Function& callee) {
  t.checkInstance(function, &PyFunction_Type);
  t.choose(equal(t.load(kFunctionCode, function), t.addressOf(callee.code)));
  // As `isCalledInPlace`.
  const Val call = t.load(kFunctionCall, function);
  t.check(either(equal(call, external(t, Helper::RoutedCall)),
                 equal(call, external(t, Helper::StockCall))));
  t.check(both(equal(t.load(kFunctionGlobals, function), t.addressOf(callee.globals)),
               equal(t.load(kFunctionBuiltins, function), t.addressOf(callee.builtins))));
}

void invoke(Tracelet& t, Function& callee, const Operand& function, const Operands& parameters,
            int kept) {
  const int base = t.function.code->co_framesize;
  // No finalizer can run here: the code has its keywords, the new instance has its class, and the
  // parameters have what was spread.
  Operands spent;
  if (t.i().opcode == CALL_FUNCTION_EX) {
    spent = t.operands(2);
  }
  if (t.i().opcode == CALL_KW) {
    spent.push_back(t.operand(t.i().consumed - 1));
  }
  if (kept == 1) {
    spent.push_back(t.operand(0));
    t.set(t.operandSlot(0), t.operand(1));
  }
  t.set(base + kFunctionSlot, function);
  for (int n = 0; n < std::ssize(parameters); ++n) {
    t.set(base + kFirstLocalSlot + n, parameters[n]);
  }
  t.reach(Stage::Calling, kept);
  t.drop(spent);
  // Only now can an exit not lose a tuple that was packed.
  if ((callee.code->co_flags & CO_VARKEYWORDS) != 0) {
    t.set(base + kFirstLocalSlot + callee.parameters - 1, buildEmptyDict(t));
    t.reach(Stage::Calling, kept);
  }

  const Variable result = t.newVariable(Rep::Int);
  const Label returned = t.newLabel();
  const Label called = t.newLabel();
  t.write(result, t.integer(0));
  if (obstacleToInlining(callee) == nullptr) {
    t.emit(Opcode::InlineCall, {callee.handle->id, base, t.operandSlot(kept), 1, 1, 0,
                                Emitter::raw(returned), Emitter::raw(called)});
    t.countCall(t.share());
  }
  t.write(result, t.callVm(Helper::CallPython,
                           {t.context(), t.ownFrame(), t.emit(Opcode::SlotAddress, {base}),
                            t.addressOf(&callee), t.integer(callee.code->co_framesize)},
                           t.operandSlot(kept)));
  t.place(called);
  t.reach(Stage::Called, kept);
  t.checkOutcome(t.read(result));
  t.set(t.operandSlot(kept), t.owned(t.read(result)));
  t.place(returned);
  t.fact(t.operandSlot(kept)) = {};
  t.reach(Stage::Returned, kept + 1);
  takeResult(t, kept);
}

void translateSpreadCall(Tracelet& t) {
  constexpr int kMostPlans = 4;
  const uint32_t sizes = t.profile().results;
  const tierup_distribution& seen = t.profile().targets;
  Cases cases(t);
  cases.addUnknown(seen.other);
  int plans = 0;
  for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    Function* callee = Function::numbered(Target::fromKey(seen.keys[n]).id);
    const int before = plans;
    for (uint32_t rest = sizes; rest != 0 && plans < kMostPlans; rest &= rest - 1) {
      if (const Plan plan = planSpreadCall(t, callee, std::countr_zero(rest))) {
        cases.add(plan, 1.0 * seen.counts[n] / std::popcount(sizes));
        ++plans;
      }
    }
    cases.addUnknown(plans == before || plans == kMostPlans ? 1 : 0);
  }
  cases.emit();
}

void translateCall(Tracelet& t) {
  const bool hasSelf = t.saw(kSeenSelf);
  const tierup_distribution& seen = t.profile().targets;
  const Target first = Target::fromKey(seen.keys[0]);
  Cases cases(t);
  cases.addUnknown(hasSelf && t.saw(kSeenNoSelf) ? 1 : 0);
  if (first.sort == Target::kBuiltin && seen.counts[1] == 0) {
    cases.addUnknown(seen.other);
    cases.addSignatures(
        [&](Signature kinds) { return planBuiltinCall(t, static_cast<Builtin>(first.id), kinds); });
    return cases.emit();
  }
  cases.addTargets([&](Target target) -> Plan {
    switch (target.sort) {
      case Target::kFunction:
        return planFunctionCall(t, Function::numbered(target.id), hasSelf);
      case Target::kBoundMethod:
        return planBoundCall(t, Function::numbered(target.id));
      case Target::kClass:
        return planConstruction(t, program().classes().find(target.id));
      default:
        return nullptr;
    }
  });
  cases.emit();
}

}  // namespace tierup::python

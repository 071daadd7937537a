// Calls of Python functions and classes, and the offers to inline them.
#include "clients/python/runtime/arguments.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/translate/instructions.h"
#include "clients/python/translate/translator.h"

namespace tierup::python {
namespace {

using namespace field;

/// A longer callee would not be inlined, so it is not translated and sent for nothing.
constexpr int kLongestCallee = 250;
/// So that all that is inlined fits the margin of a segment.
constexpr int kLargestInlinedFrame = 100;

}  // namespace

bool canBindNatively(const Function& callee) {
  const int flags = callee.code->co_flags;
  return (flags & CO_VARKEYWORDS) == 0 &&
         (!callee.isGenerator ||
          ((flags & CO_VARARGS) == 0 && callee.parameters <= kMostInlinedParameters));
}

const char* obstacleToInlining(const Function& callee) {
  const Bytecode& bytecode = callee.bytecode;
  const uint64_t calls = callee.entries();
  if (calls == 0 || (callee.isGenerator && callee.distrusted.contains(0))) {
    return calls == 0 ? "it has no profile" : "it is resumed in unusual states";
  }
  if (bytecode.size() > kLongestCallee || callee.parameters > kMostInlinedParameters ||
      slotCount(callee) > kLargestInlinedFrame ||
      callee.locals + 1 >= static_cast<int>(Emitter::kMaxOperands)) {
    return "it is too long, or has too many variables";
  }
  // An inlined frame is published anew for each call of unknown code, and a real one only once.
  uint64_t opaqueCalls = 0;
  for (int pc = 0; pc < bytecode.size(); ++pc) {
    const tierup_profile& profile = callee.profile(pc);
    const int opcode = bytecode[pc].opcode;
    const bool isReturn =
        opcode == RETURN_VALUE || (opcode == BUILD_TUPLE && bytecode.returnedItems() > 0);
    const bool isGeneric = (profile.flags & kSeenFinalizer) != 0 || callee.distrusted.contains(pc);
    if ((isReturn && isGeneric) || (bytecode[pc].isForeign && profile.count > 0)) {
      return "it runs finalizers, or an instruction that only CPython has";
    }
    const bool isOpaque =
        (profile.flags & kSeenOutside) != 0 &&
        (opcode == CALL ? profile.targets.other != 0
                        : profile.types.counts[0] == 0 && profile.targets.counts[0] == 0);
    opaqueCalls += isOpaque || isGeneric ? profile.count : 0;
  }
  return opaqueCalls <= calls ? nullptr : "it calls into CPython more than once a call";
}

namespace {

bool isInlinable(const Function& callee) { return obstacleToInlining(callee) == nullptr; }

/// What the instruction does with its function's result. Anything unusual is the driver's.
void complete(Tracelet& t, int kept) {
  const Instruction& i = t.i();
  t.at({t.pc(), Place::kReturned + kept});
  const Operand result = t.operand(kept);
  if (i.resumesAbove(kept)) {
    completeResumption(t, result);
  } else if (kept == 0) {
    i.produced > 0 ? t.finish({result}, {}) : t.finish({}, {result});
  } else if (i.opcode == CALL) {
    t.guard(t.is(result, Py_None), ExitKind::Interrupt);
    t.finish({t.operand(1)}, {result, t.operand(0)});
  } else {
    t.guard(i.opcode == COMPARE_OP ? either(t.is(result, Py_True), t.is(result, Py_False))
                                   : !t.is(result, Py_NotImplemented));
    t.finish({result});
  }
}

/// A tuple that takes the items over, where there is no going back.
Operand packItems(Tracelet& t, const std::vector<Operand>& items) {
  const Val size = t.integer(std::ssize(items));
  const Val tuple = t.call(Helper::NewTupleOrDie, {t.spill(items), size});
  t.known(kBuiltinType, tuple, t.addressOf(&PyTuple_Type));
  t.known(kFixedSize, tuple, size);
  return t.ofObject(tuple);
}

/// After an inlined callee that returns the items of a tuple, in place of the tuple.
void takeItems(Tracelet& t, int kept, int count) {
  std::vector<Operand> items;
  items.reserve(count);
  for (int n = 0; n < count; ++n) {
    items.push_back(t.operand(kept + n));
  }
  if (kept == 0 && t.i().produced == 1 && t.canFuse(UNPACK_SEQUENCE, count)) {
    for (int n = 0; n < count; ++n) {
      t.set(t.operandSlot(n), items[count - 1 - n]);
    }
    t.goTo(t.pc() + 2);
  } else {
    t.set(t.operandSlot(kept), packItems(t, items));
  }
}

/// The parameters for a call's arguments. Defaults are checked, but not retained yet.
struct Parameters {
  std::vector<Operand> values;
  std::vector<Operand> defaults;
  /// What goes into `*args`.
  std::vector<Operand> rest;
};

Val defaultOf(Tracelet& t, Val closure, const PyCodeObject* code, int parameter) {
  if (parameter >= code->co_argcount) {
    const Val found = t.call(Helper::DictGetName,
                             {t.made(t.load(kFunctionKeywordDefaults, closure)),
                              t.addressOf(PyTuple_GET_ITEM(code->co_localsplusnames, parameter))});
    t.check(less(t.integer(0), found));
    return found;
  }
  const Val defaults = t.made(t.load(kFunctionDefaults, closure));
  const Val index = t.load(kFixedSize, defaults) - (code->co_argcount - parameter);
  t.check(!less(index, 0));
  return itemOf(t, defaults, Kind::Tuple, index);
}

Parameters bindParameters(Tracelet& t, Val closure, const Function& callee,
                          const ArgumentPlan& plan, const std::vector<Operand>& arguments) {
  const PyCodeObject* code = callee.code;
  Parameters bound;
  for (int n = 0; n < code->co_argcount + code->co_kwonlyargcount; ++n) {
    bound.values.push_back(
        plan.sources[n] != ArgumentPlan::kDefault
            ? arguments[plan.sources[n]]
            : bound.defaults.emplace_back(t.ofObject(defaultOf(t, closure, code, n))));
  }
  for (int n = code->co_argcount; n < plan.positional; ++n) {
    bound.rest.push_back(arguments[n]);
  }
  return bound;
}

/// Nothing if the executor must bind the arguments.
std::optional<ArgumentPlan> planFor(const Tracelet& t, const Function* callee, int count) {
  if (callee == nullptr || callee->globals == nullptr || !canBindNatively(*callee) ||
      count > kMostInlinedParameters + callee->code->co_argcount) {
    return std::nullopt;
  }
  return planArguments(*callee, count, t.function.keywordsOf(t.i()));
}

/// The call itself, once all is checked. The callable is owned.
void enter(Tracelet& t, Function& callee, const Operand& callable, Parameters parameters,
           int kept) {
  std::optional<Val> generator;
  if (callee.isGenerator) {
    parameters.values.insert(parameters.values.begin(), callable);
    generator = t.made(t.call(Helper::NewGenerator,
                              {t.context(), t.spill(parameters.values), t.addressOf(&callee)}));
  }
  for (const Operand& value : parameters.defaults) {
    t.retained(value);
  }
  if (generator) {
    return t.finish({t.ofObject(*generator)}, {});
  }
  if ((callee.code->co_flags & CO_VARARGS) != 0) {
    parameters.values.push_back(packItems(t, parameters.rest));
  }
  invoke(t, callee, callable, parameters.values, kept);
}

Plan planFunctionCall(Tracelet& t, Function* callee, bool hasSelf) {
  const std::optional<ArgumentPlan> plan = planFor(t, callee, t.i().arg + (hasSelf ? 1 : 0));
  if (!plan) {
    return nullptr;
  }
  return [=, &t] {
    const Operand callable = t.operand(0);
    const Val closure = checkFunction(t, callable, *callee);
    t.choose(t.isType(t.operand(1).value, hasSelf ? kPresent : kNull));
    enter(t, *callee, callable,
          bindParameters(t, closure, *callee, *plan, t.operands(hasSelf ? 1 : 2)), 0);
  };
}

/// The method's parts take its place, which gives the same call to whatever runs it.
Plan planBoundCall(Tracelet& t, Function* callee) {
  const std::optional<ArgumentPlan> plan = planFor(t, callee, t.i().arg + 1);
  if (!plan) {
    return nullptr;
  }
  return [=, &t] {
    const Operand method = t.operand(0);
    const Val object = t.instanceOf(method, &PyMethod_Type);
    t.check(t.isType(t.operand(1).value, kNull));
    const Operand callable = t.ofObject(t.load(kMethodFunction, object));
    std::vector<Operand> arguments = t.operands(1);
    arguments[0] = t.ofObject(t.load(kMethodSelf, object));
    const Parameters parameters =
        bindParameters(t, checkFunction(t, callable, *callee), *callee, *plan, arguments);
    t.set(t.operandSlot(0), t.retained(callable));
    t.set(t.operandSlot(1), t.retained(arguments[0]));
    t.at({t.pc()});
    t.release({method});
    enter(t, *callee, callable, parameters, 0);
  };
}

Plan planConstruction(Tracelet& t, PyTypeObject* type) {
  PyObject* initializer = plainInitializerOf(type);
  Function* callee = initializer != nullptr ? Function::behind(initializer) : nullptr;
  const std::optional<ArgumentPlan> plan = planFor(t, callee, t.i().arg + 1);
  if (!plan || callee->code->co_argcount == 0 || callee->isGenerator) {
    return nullptr;
  }
  return [=, &t] {
    t.choose(t.isType(t.operand(1).value, kNull));
    const Val pointer = checkClass(t, t.operand(0), type);
    const Operand callable = t.constant(initializer);
    Parameters parameters =
        bindParameters(t, checkFunction(t, callable, *callee), *callee, *plan, t.operands(1));
    const Operand instance = t.ofObject(newInstanceOf(t, pointer, type));
    t.set(t.operandSlot(1), instance);
    parameters.values[0] = t.retained(instance);
    enter(t, *callee, t.retained(callable), parameters, 2);
  };
}

bool translateInertCall(Tracelet& t) {
  const bool hasSelf = t.saw(kSeenSelf);
  if (!t.saw(kSeenInert)) {
    return false;
  }
  const auto emit = [&] {
    t.check(t.isType(t.operand(1).value, hasSelf ? kPresent : kNull));
    const Val callable = t.toObject(t.operand(0));
    const std::vector<Operand> arguments = t.operands(hasSelf ? 1 : 2);
    t.finish({t.ofObject(t.made(t.call(
        Helper::CallInert, {callable, t.spill(arguments), t.integer(std::ssize(arguments))})))});
  };
  const bool isAlways = !t.saw(kSeenOutside | kSeenPythonCall) && !(hasSelf && t.saw(kSeenNoSelf));
  t.dispatch({{emit, 1}}, isAlways ? nullptr : translateGenerically);
  return true;
}

}  // namespace

Function* handlerOf(PyObject* callable, int arguments) {
  Function* callee = callable != nullptr ? Function::behind(callable) : nullptr;
  return callee != nullptr && !callee->isGenerator && callee->parameters == arguments &&
                 callee->code->co_argcount == arguments
             ? callee
             : nullptr;
}

Val checkFunction(Tracelet& t, const Operand& callable, const Function& callee) {
  const Val closure = t.instanceOf(callable, &PyFunction_Type);
  t.choose(equal(t.load(kFunctionCode, closure), t.addressOf(callee.code)));
  t.check(both(equal(t.load(kFunctionGlobals, closure), t.addressOf(callee.globals)),
               equal(t.load(kFunctionBuiltins, closure), t.addressOf(callee.builtins))));
  return closure;
}

void invoke(Tracelet& t, Function& callee, const Operand& callable,
            const std::vector<Operand>& parameters, int kept) {
  t.save(Payoff::kSavedByCall);
  t.function.payoff.calls.push_back({callee.index, t.runs()});
  const int base = t.operandSlot(kept);
  std::vector<Operand> values{callable};
  values.insert(values.end(), parameters.begin(), parameters.end());
  t.at({t.pc(), Place::kCalling + kept});
  const bool isOffered = isInlinable(callee);
  const int items = isOffered ? callee.bytecode.returnedItems() : 0;
  const Label returned = t.newLabel();
  const Label called = t.newLabel();
  if (isOffered) {
    for (size_t n = 0; n < values.size(); ++n) {
      t.set(base + Frame::kCallableSlot + static_cast<int>(n), values[n]);
    }
    t.emit(Opcode::InlineCall, {callee.handle->id, base, base, std::max(items, 1), 1, 0,
                                Emitter::raw(returned), Emitter::raw(called)});
    t.countCall(t.share);
  }
  const Val frame = t.slotAddress(base);
  for (size_t n = 0; n < values.size(); ++n) {
    t.store(shifted(kSlot, (Frame::kCallableSlot + static_cast<int64_t>(n)) * kSlotSize), frame,
            values[n].value);
  }
  t.callVm(Helper::CallPython,
           {t.context(), t.slotAddress(0), frame, t.addressOf(&callee), t.word(callee.position)},
           base);
  t.place(called);
  t.checkTrap({t.pc(), Place::kReturned + kept});
  if (items > 0) {
    const Label completed = t.newLabel();
    t.leaveIf(t.boolean(false), Likelihood::Unknown, [&] {
      t.place(returned);
      takeItems(t, kept, items);
      if (t.next()) {
        t.at({t.pc(), Place::kReturned + kept});
        t.jump(completed);
      }
    });
    t.place(completed);
  } else {
    t.place(returned);
  }
  complete(t, kept);
}

bool translateCall(Tracelet& t) {
  tierup_distribution seen = t.profile().targets;
  const bool hasSelf = t.saw(kSeenSelf);
  seen.other = std::max<uint16_t>(seen.other, hasSelf && t.saw(kSeenNoSelf) ? 1 : 0);
  if (t.i().consumed > static_cast<int>(Emitter::kMaxOperands)) {
    return false;
  }
  const Target first = Target::fromKey(seen.keys[0]);
  if (first.sort == Target::kBuiltin && seen.counts[1] == 0 && seen.other == 0) {
    return translateBuiltin(t, static_cast<Builtin>(first.id)) || translateInertCall(t);
  }
  const auto plan = [&](Target target) -> Plan {
    switch (target.sort) {
      case Target::kFunction:
        return planFunctionCall(t, Function::all[target.id], hasSelf);
      case Target::kBoundMethod:
        return planBoundCall(t, Function::all[target.id]);
      case Target::kGenerator:
        return planResumption(t, Function::all[target.id]);
      case Target::kClass:
        return planConstruction(t, jit().classes().find(target.id));
      default:
        return nullptr;
    }
  };
  return dispatchOnTargets(t, seen, plan) || translateInertCall(t);
}

bool translateMakeFunction(Tracelet& t) {
  const bool hasCells = t.canFuse(SET_FUNCTION_ATTRIBUTE, MAKE_FUNCTION_CLOSURE);
  const Operand code = t.operand(0);
  const Val function =
      t.made(t.call(Helper::NewFunction, {t.unbox(code.value), t.addressOf(t.function.globals),
                                          hasCells ? t.unbox(t.operand(-1).value) : t.integer(0)}));
  t.known(kBuiltinType, function, t.addressOf(&PyFunction_Type));
  t.known(kFunctionCode, function, t.unbox(code.value));
  t.known(kFunctionGlobals, function, t.addressOf(t.function.globals));
  t.set(t.operandSlot(hasCells ? -1 : 0), t.ofObject(function));
  if (hasCells) {
    t.fuse();
  }
  t.finish({}, {code});
  return true;
}

}  // namespace tierup::python

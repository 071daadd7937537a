// Calls: of Python functions, of what only passes its arguments on to one, and of builtins.
#include <algorithm>

#include "clients/python/runtime/keys.h"
#include "clients/python/runtime/shapes.h"
#include "clients/python/translate/binding.h"
#include "clients/python/translate/handlers.h"
#include "clients/python/translate/instructions.h"
#include "clients/python/translate/named_dicts.h"

namespace tierup::python {
namespace {

using namespace field;

bool hasStars(const Tracelet& t) { return t.i().opcode == CALL_FUNCTION_EX; }

/// The instruction's own arguments, and those that a Spread says a tuple and a dictionary have:
/// the operands of a call with stars, or the parts of a `partial`.
class ArgumentSource {
 public:
  ArgumentSource(const Tracelet& t, Function* callee, std::optional<Spread> spread)
      : callee_(callee), spread_(spread), keywords_(t.function.keywordsOf(t.pc())) {
    const std::span<PyObject* const> own =
        keywords_ != nullptr ? itemsOf(keywords_) : std::span<PyObject* const>();
    shape_.positional = hasStars(t) ? 0 : t.i().arg - static_cast<int>(own.size());
    isKnown_ = callee != nullptr && (keywords_ != nullptr || t.i().opcode != CALL_KW);
    if (isKnown_ && spread) {
      shape_.positional += spread->positional();
      for (int n = 0; n < spread->names(); ++n) {
        addName(spread->parameterOf(n), own.empty());
      }
    }
    shape_.names.insert(shape_.names.end(), own.begin(), own.end());
  }

  [[nodiscard]] Spread spread() const { return spread_.value_or(Spread()); }

  /// With this many more positional arguments in front.
  [[nodiscard]] std::optional<ArgumentPlan> plan(int leading) const {
    return isKnown_ ? planArguments(callee_, {shape_.positional + leading, shape_.names})
                    : std::nullopt;
  }

  /// It checks only if there is a Spread, which is of `tuple` and `dict`.
  Arguments read(Tracelet& t, Operands leading, const Operand& tuple, const Operand* dict) const {
    Arguments arguments{.values = std::move(leading), .areHeldBriefly = spread_.has_value()};
    const auto append = [&](auto first, auto last) {
      arguments.values.insert(arguments.values.end(), first, last);
    };
    if (spread_) {
      const Operands items = itemsOfTuple(t, tuple, spread_->positional());
      append(items.begin(), items.end());
    }
    Operands own = hasStars(t) ? Operands() : t.operands(2);
    own.resize(hasStars(t) ? 0 : t.i().arg);
    const auto named = own.end() - (keywords_ != nullptr ? Py_SIZE(keywords_) : 0);
    append(own.begin(), named);
    if (dict != nullptr) {
      readNames(t, NamedDict::check(t, *dict, spread_->names()), arguments);
    }
    append(named, own.end());
    for (Py_ssize_t n = 0; keywords_ != nullptr && n < Py_SIZE(keywords_); ++n) {
      arguments.keys.push_back(constantName(t, PyTuple_GET_ITEM(keywords_, n)));
    }
    return arguments;
  }

  /// For any callable but a `partial`.
  Arguments read(Tracelet& t, Operands leading) const {
    if (!hasStars(t)) {
      return read(t, std::move(leading), {}, nullptr);
    }
    const Operand dict = t.operand(3);
    t.check(t.saw(kSeenKeywords) ? !equal(t.pointerOf(dict), 0) : equal(t.pointerOf(dict), 0));
    return read(t, std::move(leading), t.operand(2), t.saw(kSeenKeywords) ? &dict : nullptr);
  }

 private:
  [[nodiscard]] std::span<PyObject* const> parameters() const {
    return namedParametersOf(callee_->code);
  }

  /// The Spread may be another callee's. A name that only the run knows could be one of the
  /// instruction's own too.
  void addName(int parameter, bool mayBeUnknown) {
    const bool isParameter = parameter < std::ssize(parameters());
    isKnown_ = isKnown_ && (isParameter ? parameter >= callee_->code->co_posonlyargcount
                                        : parameter == Spread::kNoParameter && mayBeUnknown);
    shape_.names.push_back(isParameter ? parameters()[parameter] : nullptr);
  }

  void readNames(Tracelet& t, const NamedDict& dict, Arguments& arguments) const {
    for (int n = 0; n < spread_->names(); ++n) {
      PyObject* name = shape_.names[n];
      const Val key = name != nullptr ? dict.key(n) : dict.lastingKey(n);
      if (name != nullptr) {
        t.choose(equal(key, t.addressOf(name)));
      }
      for (PyObject* parameter : parameters().first(name != nullptr ? 0 : parameters().size())) {
        t.choose(!equal(key, t.addressOf(parameter)));
      }
      arguments.keys.push_back(key);
      arguments.values.push_back(dict.value(n));
    }
  }

  Function* callee_;
  std::optional<Spread> spread_;
  PyObject* keywords_;
  ArgumentShape shape_;
  bool isKnown_;
};

void checkSelf(Tracelet& t, bool hasSelf) {
  const Val isNull = equal(t.pointerOf(t.operand(1)), 0);
  t.choose(hasSelf ? !isNull : isNull);
}

/// The operands that held the arguments or their names. The parameters, or the code, have all that
/// they hold.
Operands spentBy(Tracelet& t) { return t.operands(hasStars(t) ? 2 : t.i().arg + 2); }

void callFunction(Tracelet& t, const ArgumentPlan& plan, const ArgumentSource& source) {
  const bool hasSelf = t.saw(kSeenSelf);
  checkSelf(t, hasSelf);
  CheckedCall call(t, t.pointerOf(t.operand(0)), plan);
  const Arguments arguments = source.read(t, hasSelf ? Operands{t.operand(1)} : Operands());
  if (hasSelf && plan.callee->start.preamble == Preamble::Iterates) {
    t.check(t.call(Helper::IsPlainlyIterable, {t.load(kObjectType, t.pointerOf(t.operand(1)))}));
  }
  invoke(t, *plan.callee, t.operand(0), call.bind(arguments), 0, spentBy(t));
}

/// The method's parts take its place, which gives the same call to whatever runs it. They may be
/// there already: a profiled `super().f()` or `Class.f()` binds a method, and its translation does
/// not.
void callBound(Tracelet& t, const ArgumentPlan& plan, const ArgumentSource& source) {
  const Operand method = t.operand(0);
  const Val object = t.pointerOf(method);
  const Val isBound = equal(t.pointerOf(t.operand(1)), 0);
  const Variable function = t.newVariable(Rep::Int);
  t.write(function, object);
  t.when(isBound, Likelihood::Unknown, [&] {
    t.checkInstance(object, &PyMethod_Type);
    t.write(function, t.load(kMethodFunction, object));
  });
  CheckedCall call(t, t.read(function), plan);
  t.when(isBound, Likelihood::Unknown, [&] {
    t.set(t.operandSlot(0), t.retained(t.read(function)));
    t.set(t.operandSlot(1), t.retained(t.load(kMethodSelf, object)));
    t.at(t.here());
    // A finalizer could undo the checks, so only an exit may run one.
    t.emit(Opcode::Release, {}, {method.value});
  });
  t.setFacts(t.operandSlot(0), t.operandSlot(2));
  t.at(t.here());
  invoke(t, *plan.callee, t.operand(0), call.bind(source.read(t, {t.operand(1)})), 0, spentBy(t));
}

/// For CPython's copy of the arguments, which passes a dictionary of keywords on.
void holdIfUnpacked(Arguments& arguments, int first) {
  const int firstNamed = arguments.count() - static_cast<int>(arguments.keys.size());
  arguments.holdInTransit(kUnpackingHoldsPositional && !arguments.keys.empty() ? first : firstNamed,
                          arguments.count());
}

/// For a slot of a class, which takes a tuple and a dictionary, and puts one argument in front.
Arguments heldForSlot(const Tracelet& t, Arguments arguments) {
  arguments.holdInTransit(1, hasStars(t) ? 1 : arguments.count());
  holdIfUnpacked(arguments, 0);
  return arguments;
}

void callBoundWithStars(Tracelet& t, const ArgumentPlan& plan, const ArgumentSource& source) {
  const Val method = t.instanceOf(t.operand(0), &PyMethod_Type);
  Arguments arguments = source.read(t, {t.borrowed(t.load(kMethodSelf, method))});
  holdIfUnpacked(arguments, 1);
  t.finish({callKeepingOperands(t, t.load(kMethodFunction, method), plan, arguments)});
}

void callPartial(Tracelet& t, const ArgumentPlan& plan, const ArgumentSource& source) {
  checkSelf(t, false);
  const Val partial = t.instanceOf(t.operand(0), program().builtins().partialClass());
  t.check(equal(t.load(kPartialPlaceholders, partial), 0));
  const Operand keywords = t.borrowed(t.load(kPartialKeywords, partial));
  Arguments arguments =
      source.read(t, {}, t.borrowed(t.load(kPartialArguments, partial)), &keywords);
  if (const Spread stored = source.spread(); kPartialJoinsContainers && stored.names() != 0) {
    const int positional = plan.positional;
    arguments.holdInTransit(stored.positional(), positional);
    arguments.holdInTransit(positional + stored.names(), arguments.count());
    const bool joinsTuples = stored.positional() != 0 && stored.positional() != positional;
    arguments.holdInTransit(joinsTuples ? 0 : positional, arguments.count());
    holdIfUnpacked(arguments, 0);
  }
  t.finish({callKeepingOperands(t, t.load(kPartialFunction, partial), plan, arguments)});
}

void construct(Tracelet& t, PyTypeObject* type, const ArgumentPlan& plan,
               const ArgumentSource& source) {
  PyObject* initializer = plainInitializerOf(type);
  const Operand own = t.operand(0);
  checkSelf(t, false);
  t.checkClass(own, type);
  CheckedCall call(t, t.constantPointer(initializer), plan);
  Arguments arguments = source.read(t, {t.null()});
  const Operand instance = arguments.values[0] = t.owned(allocateInstance(t, type));
  // The interpreter has a short way only for positional arguments.
  if (t.i().opcode != CALL) {
    return initializeKeepingOperands(t, call, initializer, heldForSlot(t, arguments));
  }
  const Operands parameters = call.bind(arguments);
  t.set(t.operandSlot(0), t.copyOf(instance));
  // The instance has its class.
  const Operand result = invoke(t, *plan.callee, t.constant(initializer), parameters, 1, {own});
  t.guard(t.is(result, Py_None), ExitKind::Interrupt);
}

void create(Tracelet& t, PyTypeObject* type, const ArgumentPlan& plan,
            const ArgumentSource& source) {
  checkSelf(t, false);
  t.checkClass(t.operand(0), type);
  const Val function = t.constantPointer(plainCreatorOf(type));
  t.check(equal(t.load(kWrappedFunction, t.addressOf(_PyType_Lookup(type, &_Py_ID(__new__)))),
                function));
  const Operand made =
      callKeepingOperands(t, function, plan, heldForSlot(t, source.read(t, {t.operand(0)})));
  // Another class's instance may have an `__init__`, and so may this one by now.
  t.guard(equal(t.load(kObjectType, t.pointerOf(made)), t.pointerOf(t.operand(0))));
  t.guard(equal(t.load(kTypeInitializer, t.pointerOf(t.operand(0))),
                t.load(kTypeInitializer, t.addressOf(&PyBaseObject_Type))));
  t.finish({made});
}

/// The Python function that a call of the target comes to; null if there is none.
PyObject* functionOfClass(Target target) {
  PyTypeObject* type = program().classes().find(target.id);
  if (target.sort == Target::kInstance) {
    return _PyType_Lookup(type, &_Py_ID(__call__));
  }
  return plainInitializerOf(type) != nullptr ? plainInitializerOf(type) : plainCreatorOf(type);
}

Plan planCall(Tracelet& t, Target target, std::optional<Spread> spread) {
  PyObject* function = target.namesClass() ? functionOfClass(target) : nullptr;
  Function* callee = function != nullptr ? Function::behind(function) : nullptr;
  const ArgumentSource source(t, target.namesClass() ? callee : Function::numbered(target.id),
                              spread);
  const bool hasLeading =
      target.sort == Target::kFunction ? t.saw(kSeenSelf) : target.sort != Target::kPartial;
  const std::optional<ArgumentPlan> plan = source.plan(hasLeading ? 1 : 0);
  if (!plan) {
    return nullptr;
  }
  PyTypeObject* type = target.namesClass() ? program().classes().find(target.id) : nullptr;
  const auto by = [&](void (*emit)(Tracelet&, const ArgumentPlan&, const ArgumentSource&)) -> Plan {
    return [=, &t] { emit(t, *plan, source); };
  };
  switch (target.sort) {
    case Target::kFunction:
      return by(callFunction);
    case Target::kBoundMethod:
      return by(hasStars(t) ? callBoundWithStars : callBound);
    case Target::kPartial:
      return program().builtins().partialClass() != nullptr ? by(callPartial) : nullptr;
    case Target::kClass:
      if (plainInitializerOf(type) != nullptr) {
        return [=, &t] { construct(t, type, *plan, source); };
      }
      return hasStars(t) ? nullptr : Plan([=, &t] { create(t, type, *plan, source); });
    default:
      return [=, &t] {
        checkSelf(t, false);
        t.instanceOf(t.operand(0), type);
        t.finish({callKeepingOperands(t, t.constantPointer(function), *plan,
                                      heldForSlot(t, source.read(t, {t.operand(0)})))});
      };
  }
}

/// The profile does not say which Spread went with which target, so each that fits is tried.
Plan planSpreadCall(Tracelet& t, Target target, int& plansLeft) {
  const tierup_distribution& seen = t.profile().types;
  std::vector<Tracelet::Alternative> alternatives;
  for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    const Spread spread{seen.keys[n]};
    const bool isSpread = spread.names() <= Spread::kMostNames &&
                          (spread.names() == 0 || !hasStars(t) || t.saw(kSeenKeywords));
    if (const Plan plan = isSpread ? planCall(t, target, spread) : nullptr) {
      alternatives.push_back({plan, 0});
    }
  }
  plansLeft -= static_cast<int>(alternatives.size());
  if (alternatives.empty() || plansLeft < 0) {
    return nullptr;
  }
  for (Tracelet::Alternative& each : alternatives) {
    each.share = 1.0 / static_cast<double>(alternatives.size());
  }
  return [=, &t] { t.dispatch(alternatives); };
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

Plan planLengthCall(Tracelet& t, PyTypeObject* type) {
  const Plan length = t.i().opcode == CALL && t.i().arg == 1 ? planLength(t, type) : nullptr;
  if (!length) {
    return nullptr;
  }
  return [=, &t] {
    checkSelf(t, false);
    t.check(t.is(t.operand(0), interpreter(&Interpreter::callable_cache).len));
    length();
  };
}

/// The signatures are of all the builtins, so only a lone one has plans.
void addBuiltins(Tracelet& t, Cases& cases) {
  const tierup_distribution& seen = t.profile().targets;
  std::vector<Builtin> builtins;
  double count = 0;
  for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    if (const Target target = Target::fromKey(seen.keys[n]); target.sort == Target::kBuiltin) {
      builtins.push_back(static_cast<Builtin>(target.id));
      count += seen.counts[n];
    }
  }
  if (builtins.size() == 1 && !t.saw(kSeenSpread)) {
    cases.addSignatures([&](Signature kinds) { return planBuiltinCall(t, builtins[0], kinds); });
  } else {
    cases.addUnknown(count);
  }
}

}  // namespace

void translateCall(Tracelet& t) {
  int spreadPlansLeft = 6;
  Cases cases(t);
  if (wordForCallee(t) != 0 && !t.saw(kSeenHardCase)) {
    cases.expectMisses();
  }
  cases.addUnknown(t.saw(kSeenSelf) && t.saw(kSeenNoSelf) ? 1 : 0);
  cases.addUnknown(t.saw(kSeenSpread) ? t.profile().types.other : 0);
  addBuiltins(t, cases);
  cases.addTargets([&](Target target) {
    if (target.sort == Target::kInstance && t.saw(kSeenLength)) {
      return planLengthCall(t, program().classes().find(target.id));
    }
    return hasStars(t) || target.sort == Target::kPartial
               ? planSpreadCall(t, target, spreadPlansLeft)
               : planCall(t, target, std::nullopt);
  });
  cases.emit();
}

}  // namespace tierup::python

#include "clients/python/translate/tracelet.h"

#include <algorithm>
#include <bit>

#include "clients/python/profile/recorder.h"
#include "clients/python/runtime/numbers.h"
#include "clients/python/runtime/stack.h"
#include "clients/python/translate/handlers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {

using namespace field;

Tracelet::Tracelet(Function& owner, sdk::Outline& outline, Place start, uint64_t count)
    : sdk::Tracelet<Place, Fact>(program().vm(), outline, start, count,
                                 owner.code->co_framesize + kCalleeSlots),
      function(owner) {}

Operand Tracelet::get(int slot) { return {fact(slot), emit(Opcode::Get, {slot})}; }

void Tracelet::set(int slot, const Operand& operand) {
  emit(Opcode::Set, {slot}, {operand.value});
  fact(slot) = operand;
}

Operands Tracelet::operands(int first) {
  Operands values;
  for (int n = first; n < i().consumed; ++n) {
    values.push_back(operand(n));
  }
  return values;
}

Operand Tracelet::ownedOrNull(Val pointer) {
  return {{}, select(equal(pointer, 0), null().value, owned(pointer).value)};
}

Operand Tracelet::copyOf(const Operand& operand) {
  if (operand.mayBeOwned()) {
    op(Opcode::Retain, operand.value);
  }
  return operand;
}

Val Tracelet::constantPointer(PyObject* object) {
  const Val pointer = addressOf(object);
  if ((Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE) == 0 && !PyModule_Check(object)) {
    known(kBuiltinType, pointer, addressOf(Py_TYPE(object)));
  }
  if (PyFunction_Check(object)) {
    known(kFunctionGlobals, pointer, addressOf(as<PyFunctionObject>(object)->func_globals));
    known(kFunctionBuiltins, pointer, addressOf(as<PyFunctionObject>(object)->func_builtins));
  }
  if (const Function* warm = Function::behind(object); warm != nullptr && !warm->wasReplaced) {
    known(kLastingCode, pointer, addressOf(warm->code));
  }
  return pointer;
}

Operand Tracelet::constant(PyObject* object) { return constant(object, true); }
Operand Tracelet::literal(PyObject* object) { return constant(object, !kBorrowsConstants); }

Operand Tracelet::constant(PyObject* object, bool isCounted) {
  const int64_t number = exactIntOf(object);
  Operand operand;
  if (number >= kLeastSmallInt && number <= kGreatestSmallInt) {
    operand = newInt(integer(number));
  } else {
    const Val pointer = constantPointer(object);
    // Where it counts, CPython borrows only what has the flag.
    if ((object->ob_flags & _Py_IMMORTAL_FLAGS) != 0) {
      operand = immortal(pointer);
    } else {
      operand = isCounted ? retained(pointer) : borrowed(pointer);
    }
  }
  operand.constant = object;
  operand.number = number != kNoInt ? std::optional(integer(number)) : std::nullopt;
  operand.isBool = PyBool_Check(object);
  return operand;
}

Operand Tracelet::ofBool(Val truth) {
  Operand operand = immortal(select(truth, addressOf(Py_True), addressOf(Py_False)));
  operand.isBool = true;
  return operand;
}

Val Tracelet::steal(const Operand& operand) {
  const Val pointer = pointerOf(operand);
  if (operand.ownership == Fact::kBorrowed) {
    retained(pointer);
  } else if (operand.ownership == Fact::kEither) {
    when(!isType(operand.value, setOf(Leaf::Owned)), Likelihood::Unknown,
         [&] { retained(pointer); });
  }
  return pointer;
}

Val Tracelet::slotFor(const Operand& operand) {
  const Val pointer = steal(operand);
  return pointer | (load(kObjectFlags, pointer) & _Py_IMMORTAL_FLAGS);
}
static_assert(_Py_IMMORTAL_FLAGS == Py_TAG_REFCNT);

Val Tracelet::allocate(Helper helper, PyTypeObject* type, std::initializer_list<Val> arguments) {
  const Val object = emit(Opcode::Allocate, {raw(helper)}, arguments);
  known(kBuiltinType, object, addressOf(type));
  known(kObjectType, object, addressOf(type));
  return object;
}

void Tracelet::storeAll(Field first, int64_t stride, Val address, const Operands& operands) {
  for (int64_t n = 0; n < std::ssize(operands); ++n) {
    store(shifted(first, n * stride), address, pointerOf(operands[n]));
  }
}

void Tracelet::stealAll(const Operands& operands) {
  for (const Operand& operand : operands) {
    steal(operand);
  }
}

void Tracelet::fill(Field field, Val address, const Operand& operand) {
  store(field, address, pointerOf(operand));
  steal(operand);
}

void Tracelet::replace(Val container, Field field, Val address, Val old, const Operand& operand) {
  if (saw(kSeenNumber) && operand.constant == nullptr) {
    op(Opcode::Settle);
    op(Opcode::ReuseBox, container, pointerOf(operand), old);
  }
  fill(field, address, operand);
}

Val Tracelet::exact(const Operand& operand, Kind kind) {
  const Val object = pointerOf(operand);
  choose(equal(load(kBuiltinType, object), addressOf(typeOf(kind))));
  return object;
}

Val Tracelet::open(BoxKind kind, const Operand& operand) {
  choose(emit(Opcode::IsBox, {raw(kind)}, {pointerOf(operand)}));
  return emit(Opcode::OpenBox, {raw(kind)}, {pointerOf(operand)});
}

Val Tracelet::toInt(const Operand& operand, Kind kind) {
  if (isNumpyNumber(kind)) {
    return load(scalarValueOf(kind), exact(operand, kind));
  }
  if (kind == Kind::Bool) {
    const Val isTrue = is(operand, Py_True);
    choose(either(isTrue, is(operand, Py_False)));
    return select(isTrue, integer(1), integer(0));
  }
  return operand.number ? *operand.number : open(BoxKind::Int, operand);
}

Val Tracelet::toFloat(const Operand& operand, Kind kind) {
  if (kind == Kind::NumpyFloat) {
    return load(scalarValueOf(kind), exact(operand, kind));
  }
  if (kind != Kind::Float) {
    // CPython rounds a larger one in its own way, whatever the rounding mode.
    constexpr int64_t kLargestExact = int64_t{1} << 53;
    const Val whole = toInt(operand, kind);
    check(below(whole + kLargestExact, (2 * kLargestExact) + 1));
    return op(Opcode::IntToFloat, whole);
  }
  const bool isLiteral = operand.constant != nullptr && PyFloat_CheckExact(operand.constant);
  return isLiteral ? number(PyFloat_AS_DOUBLE(operand.constant)) : open(BoxKind::Float, operand);
}

void Tracelet::checkVersion(Val type, PyTypeObject* expected) {
  // 0 is every class that has no version, and no class has the largest number.
  const uint32_t version = program().classes().versionOf(expected).value_or(UINT32_MAX);
  choose(equal(load(kTypeVersion, type), word(program().wordOf(version))));
}

void Tracelet::checkInstance(Val object, PyTypeObject* type) {
  if (((type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) != 0 && type != &PyModule_Type) ||
      assumeStable(type)) {
    choose(equal(load(kBuiltinType, object), addressOf(type)));
  } else {
    checkVersion(load(kObjectType, object), type);
  }
}

bool Tracelet::assumeStable(PyTypeObject* type) {
  const std::optional<uint32_t> symbol = program().classes().assumeStable(type);
  if (symbol) {
    assume(*symbol);
  }
  return symbol.has_value();
}

Val Tracelet::instanceOf(const Operand& operand, PyTypeObject* type) {
  checkInstance(pointerOf(operand), type);
  return pointerOf(operand);
}

void Tracelet::checkClass(const Operand& operand, PyTypeObject* type) {
  const Val object = pointerOf(operand);
  if ((type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) != 0 || assumeStable(type)) {
    choose(equal(object, addressOf(type)));
  } else {
    if (operand.constant == nullptr || !PyType_Check(operand.constant)) {
      choose(hasBits(load(kTypeFlags, load(kObjectType, object)), Py_TPFLAGS_TYPE_SUBCLASS));
    }
    checkVersion(object, type);
  }
  if (!PyType_CheckExact(type) && !assumeStable(Py_TYPE(type))) {
    checkVersion(load(kObjectType, object), Py_TYPE(type));
  }
}

Val Tracelet::nonNull(Val pointer) {
  check(!equal(pointer, 0));
  return pointer;
}

void Tracelet::checkNotLazy(const Operand& value) {
  if (lazyImportType() == nullptr) {
    return;
  }
  // Reading a number's type would make its box.
  const Val pointer = pointerOf(value);
  const auto isNo = [&](BoxKind kind) { return !emit(Opcode::IsBox, {raw(kind)}, {pointer}); };
  when(isNo(BoxKind::Int), Likelihood::Unknown, [&] {
    when(isNo(BoxKind::Float), Likelihood::Unknown,
         [&] { check(!equal(load(kBuiltinType, pointer), addressOf(lazyImportType()))); });
  });
}

bool Tracelet::emitOnCounted(Opcode opcode, const Operands& values) {
  std::vector<Val> counted;
  for (const Operand& operand : values) {
    if (operand.mayBeOwned()) {
      counted.push_back(operand.value);
    }
  }
  for (std::span<const Val> rest = counted; !rest.empty();) {
    const size_t count = std::min(rest.size(), kMaxOperands);
    // An exit may come only after the last.
    emit(count == rest.size() ? opcode : Opcode::Drop, {}, rest.first(count));
    rest = rest.subspan(count);
  }
  return !counted.empty();
}

bool Tracelet::drop(const Operands& values) { return emitOnCounted(Opcode::Drop, values); }

Val Tracelet::hasDeferred() {
  return !equal(load(kStateDeferredCount, external(*this, Helper::State)), 0);
}

void Tracelet::release(const Operands& values) {
  if (!saw(kSeenFinalizer) && values.size() <= kMaxOperands) {
    emitOnCounted(Opcode::Release, values);
  } else {
    releaseInPlace(values);
  }
}

void Tracelet::releaseInPlace(const Operands& values) {
  if (drop(values)) {
    when(hasDeferred(), Likelihood::Unknown, [&] {
      const Val outcome = callVm(Helper::RunFinalizers, {context(), ownFrame()}, slotCount());
      guard(!equal(outcome, kStop), ExitKind::Interrupt);
    });
  }
}

void Tracelet::finish(const Operands& results, const Operands& released) {
  for (int n = 0; n < std::ssize(results); ++n) {
    set(operandSlot(n), results[n]);
  }
  if (std::ranges::any_of(released, &Operand::mayBeOwned)) {
    reach(Stage::Done, i().produced);
    release(released);
  }
}

void Tracelet::finish(const Operands& results) {
  Operands released;
  for (int turn = 0; turn < i().consumed; ++turn) {
    released.push_back(operand(i().droppedIn(turn)));
  }
  finish(results, released);
}

void Tracelet::finishWithIterator(const Operand& iterator, const Operands& released) {
  Operands results{iterator, null()};
  results.resize(i().produced);
  finish(results, released);
}

void Tracelet::finishThrough(int last, int slot, const Operand& result, const Operands& released) {
  const Instruction& end = function.bytecode[last];
  set(slot, result);
  begin(function.place(last, Stage::Done, end.base() + end.produced), function.startOf(last + 1));
  release(released);
}

void Tracelet::finishByJump(const Operands& released, double part) {
  if (std::ranges::any_of(released, &Operand::mayBeOwned)) {
    reach(Stage::Jumped, i().depthAfterJump - i().base());
    release(released);
  }
  goTo(function.startOf(i().jump), part);
}

Val Tracelet::callVm(Helper helper, std::initializer_list<Val> arguments, int first) {
  requireExceptionMade();
  setFacts(first, slotCount());
  // A slot gives an immortal object back as borrowed.
  for (int slot = 0; slot < first; ++slot) {
    if (fact(slot).ownership == Fact::kOwned) {
      fact(slot).ownership = Fact::kEither;
    }
    fact(slot).unwritten.reset();
    fact(slot).halves.reset();
  }
  return emit(Opcode::CallVm, {raw(helper), first, slotCount()}, arguments);
}

void Tracelet::checkOutcome(Val outcome) {
  if (saw(kSeenRaise)) {
    leaveIf(equal(outcome, 0), Likelihood::Unknown, [&] {
      guard(!equal(load(kThreadException, context()), 0), ExitKind::Interrupt);
      raise();
    });
  } else {
    guard(!equal(outcome, 0));
  }
}

void Tracelet::requireExceptionMade() {
  if (i().isInBlindHandler && i().opcode != POP_EXCEPT) {
    const int slot =
        kFirstLocalSlot + function.locals + function.bytecode.previousExceptionAt(pc());
    guard(!equal(load(kBuiltinType, pointerOf(get(slot))), addressOf(&PyTuple_Type)));
  }
}

void Tracelet::raise() {
  if (i().handler >= 0) {
    const Handler& handler = function.bytecode.handler(i().handler);
    const Val outcome = callCatcher(*this, kFirstLocalSlot + function.locals + handler.depth);
    at(function.startOf(handler.pc));
    guard(!equal(outcome, kStop), ExitKind::Interrupt);
    return goTo(function.startOf(handler.pc));
  }
  when(!op(Opcode::IsInlined), Likelihood::Unknown,
       [&] { guard(!equal(load(kFrameArrival, frame()), kLent), ExitKind::Interrupt); });
  callVm(Helper::Propagate, {context(), ownFrame()}, 0);
  op(Opcode::InlineLeave);
  returnValue(integer(kRaised));
  end();
}

void Cases::add(const Plan& plan, double count, bool isForNumber) {
  total_ += count;
  if (plan) {
    cases_.push_back({plan, count, isForNumber});
  } else if (count > 0) {
    isComplete_ = false;
  }
}

Cases& Cases::addSignatures(const std::function<Plan(Signature)>& plan) {
  const tierup_distribution& seen = t_.profile().types;
  for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    const Signature kinds{seen.keys[n]};
    add(plan(kinds), seen.counts[n], isNumber(kinds[0]));
  }
  addUnknown(seen.other);
  return *this;
}

Cases& Cases::addTargets(const std::function<Plan(Target)>& plan) {
  const tierup_distribution& seen = t_.profile().targets;
  for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    const Target target = Target::fromKey(seen.keys[n]);
    const PyTypeObject* type = target.namesClass() ? program().classes().find(target.id) : nullptr;
    const bool isCurrent = target.namesClass() ? type != nullptr
                                               : target.sort != Target::kBuiltin &&
                                                     Function::numbered(target.id) != nullptr;
    if (isCurrent) {
      add(plan(target), seen.counts[n], type != nullptr && isNumber(kindOfInstances(type)));
    }
  }
  // Where one more target has come late, others will, and each would cost a compile and its exits.
  const bool isOpen = t_.saw(kSeenExit) && seen.counts[1] != 0;
  addUnknown(std::max<int>(seen.other, isOpen ? 1 : 0));
  return *this;
}

Cases& Cases::addClasses(const std::function<Plan(PyTypeObject*)>& plan) {
  return addTargets([&](Target target) {
    return target.sort == Target::kInstance ? plan(program().classes().find(target.id)) : nullptr;
  });
}

Cases& Cases::addSizes(uint32_t sizes, int most, const std::function<Plan(int)>& plan) {
  for (int n = 0; sizes != 0; sizes &= sizes - 1, ++n) {
    const int size = std::countr_zero(sizes);
    add(size <= most && n < TIERUP_DISTRIBUTION_SIZE ? plan(size) : nullptr, 1);
  }
  return *this;
}

void Cases::emit(const Plan& forAny) {
  std::ranges::sort(cases_, {},
                    [](const Case& each) { return std::pair(!each.isForNumber, -each.count); });
  // The generic translation takes some share of the runs, if only a small one.
  const double total = total_ * (isComplete_ ? 1 : 1.05);
  std::vector<Tracelet::Alternative> alternatives;
  alternatives.reserve(cases_.size());
  for (const Case& each : cases_) {
    alternatives.push_back({each.plan, each.count / total});
  }
  const Plan generic = [&] { translateGenerically(t_); };
  if (isComplete_ && !alternatives.empty()) {
    return t_.dispatch(alternatives);
  }
  const bool isGeneric = !forAny || t_.saw(kSeenComputed | kSeenRaise) || total_ == 0;
  const Plan rest = [&] {
    t_.dispatch({{forAny, 0.95}}, t_.function.distrusted.contains(t_.pc()) ? generic : nullptr);
  };
  t_.dispatch(alternatives, isGeneric ? generic : rest);
}

void translateBy(Tracelet& t, const Plan& plan) {
  Cases cases(t);
  cases.add(plan, 1);
  cases.emit();
}

double jumpShareOf(const Tracelet& t) {
  if (t.i().opcode != FOR_ITER && t.i().opcode != SEND) {
    return sdk::jumpShare(t.profile());
  }
  const auto runs = static_cast<double>(std::max<uint64_t>(t.profile().count, 1));
  return std::min(1.0, static_cast<double>(countAt(t.function, t.i().jump)) / runs);
}

/// Gives its Outcome.
static Val callGenericHelper(Tracelet& t) {
  const Instruction& i = t.i();
  const int assigned = t.function.bytecode.localAssignedAfter(t.pc());
  const bool mayGrowString = i.opcode == BINARY_OP && i.arg % NB_INPLACE_ADD == NB_ADD &&
                             i.arg != NB_SUBSCR && assigned >= 0 &&
                             Signature{t.profile().types.keys[0]}[0] == Kind::Str;
  const Val arg = t.integer(i.arg);
  if (mayGrowString) {
    return t.callVm(Helper::AddToLocal, {t.context(), t.ownFrame(), arg, t.integer(assigned)},
                    kFirstLocalSlot + assigned);
  }
  if (const Namespaces& namespaces = program().namespaces();
      (i.opcode == STORE_GLOBAL || i.opcode == DELETE_GLOBAL) &&
      namespaces.expectsChanges(t.function.globals, t.name(i.arg))) {
    const Val watcher = t.integer(DICT_WATCHER_MASK & ~namespaces.otherWatchers());
    return t.callVm(Helper::ChangeVariable,
                    {t.context(), t.ownFrame(), arg, t.integer(i.consumed), watcher},
                    t.operandSlot(0));
  }
  const Helper helper = i.opcode == CALL && t.saw(kSeenCFunction | kSeenCMethod)
                            ? builtinCallHelperOf(t.saw(kSeenCMethod), i.arg)
                            : genericHelperOf(i.opcode).value();
  // A merge may replace the dictionary below its operand, and a step the index.
  const bool changesBelow = i.opcode == DICT_MERGE || (kHasIndexSlot && i.jump >= 0);
  const int first =
      i.opcode == DELETE_FAST ? kFirstLocalSlot + i.arg : t.operandSlot(changesBelow ? -1 : 0);
  return t.callVm(helper, {t.context(), t.ownFrame(), arg}, first);
}

void translateGenerically(Tracelet& t) {
  const Instruction& i = t.i();
  const Val outcome = callGenericHelper(t);
  t.reach(Stage::Ran, 0);
  if (!i.fallsThrough) {
    return t.raise();
  }
  t.checkOutcome(outcome);
  if (i.jump >= 0) {
    t.leaveIf(equal(outcome, kJump), Likelihood::Unknown,
              [&] { t.finishByJump({}, jumpShareOf(t)); });
  }
  const bool givesBool = i.opcode == TO_BOOL || i.opcode == CONTAINS_OP ||
                         i.opcode == CHECK_EXC_MATCH ||
                         (i.opcode == COMPARE_OP && (i.arg & 16) != 0);
  if (givesBool) {
    t.fact(t.operandSlot(0)) = {Fact::kImmortal, true};
  }
}

}  // namespace tierup::python

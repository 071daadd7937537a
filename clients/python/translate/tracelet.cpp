#include "clients/python/translate/tracelet.h"

#include <algorithm>
#include <numeric>

#include "clients/python/translate/instructions.h"

namespace tierup::python {

using namespace field;

namespace {

/// Whether a Target is something that will not be seen again.
bool isOutdated(uint32_t key) {
  const Target target = Target::fromKey(key);
  if (target.sort == Target::kInstance || target.sort == Target::kClass) {
    return jit().classes().find(target.id) == nullptr;
  }
  return target.sort != Target::kBuiltin && Function::all[target.id] == nullptr;
}

bool dispatchOn(Tracelet& t, const tierup_distribution& seen,
                const std::function<Plan(uint32_t key)>& plan, void (*otherwise)(Tracelet&)) {
  const double total =
      std::accumulate(seen.counts, seen.counts + TIERUP_DISTRIBUTION_SIZE, 1.0 * seen.other);
  std::vector<Tracelet::Alternative> alternatives;
  bool isComplete = seen.other == 0;
  for (int entry = 0; entry < TIERUP_DISTRIBUTION_SIZE && seen.counts[entry] != 0; ++entry) {
    if (Plan emit = plan(seen.keys[entry])) {
      alternatives.push_back({std::move(emit), seen.counts[entry] / total});
    } else {
      isComplete = false;
    }
  }
  if (!alternatives.empty()) {
    t.dispatch(alternatives, isComplete ? nullptr : otherwise);
  }
  return !alternatives.empty();
}

}  // namespace

Tracelet::Tracelet(Function& owner, sdk::Outline& outline, Place start, uint64_t count)
    : Translation(jit().vm(), outline, start.offset(), count),
      function(owner),
      pc_(start.pc),
      last_(start.pc),
      facts_(slotCount(owner)) {}

void Tracelet::begin(int instruction) {
  pc_ = last_ = instruction;
  at({pc_});
}

bool Tracelet::canFuse(int opcode, int arg) const {
  return function.bytecode.isFollowedBy(pc_, opcode) && function.bytecode[pc_ + 1].arg == arg &&
         !function.distrusted.contains(pc_ + 1);
}

Operand Tracelet::get(int slot) {
  const Fact& fact = facts_[slot];
  return {emit(Opcode::Get, {slot}), fact.leaves, fact.constant, fact.number, fact.isBool};
}

void Tracelet::set(int slot, const Operand& operand) {
  emit(Opcode::Set, {slot}, {operand.value});
  facts_[slot] = {operand.leaves, operand.constant, operand.number, operand.isBool};
}

std::vector<Operand> Tracelet::operands(int first) {
  std::vector<Operand> values;
  for (int n = first; n < i().consumed; ++n) {
    values.push_back(operand(n));
  }
  return values;
}

Val Tracelet::spill(const std::vector<Operand>& values) {
  const Val first = slotAddress(stackSlot(function, function.code->co_stacksize));
  for (size_t n = 0; n < values.size(); ++n) {
    store(shifted(kSlot, static_cast<int64_t>(n) * kSlotSize), first, values[n].value);
  }
  return first;
}

Operand Tracelet::constant(PyObject* object) {
  const Val pointer = addressOf(object);
  if ((Py_TYPE(object)->tp_flags & Py_TPFLAGS_HEAPTYPE) == 0 && !PyModule_Check(object)) {
    known(kBuiltinType, pointer, addressOf(Py_TYPE(object)));
  }
  if (PyFunction_Check(object)) {
    known(kFunctionGlobals, pointer, addressOf(as<PyFunctionObject>(object)->func_globals));
    known(kFunctionBuiltins, pointer, addressOf(as<PyFunctionObject>(object)->func_builtins));
  }
  Operand operand{box(Leaf::Object, pointer), kObject, object};
  if (const int64_t number = intOf(Value::of(object)); number != kNoInt) {
    operand.number = integer(number);
  }
  operand.isBool = PyBool_Check(object);
  return operand;
}

Operand Tracelet::ofObjectOrNull(Val pointer) {
  return {select(equal(pointer, 0), singleton(Leaf::Null), box(Leaf::Object, pointer)),
          kNull | kObject};
}

Operand Tracelet::ofBool(Val truth) {
  Operand operand = ofObject(select(truth, addressOf(Py_True), addressOf(Py_False)));
  operand.isBool = true;
  return retained(operand);
}

Operand Tracelet::retained(const Operand& operand) {
  if ((operand.leaves & kObject) != 0) {
    op(Opcode::Retain, operand.value);
  }
  return operand;
}

Val Tracelet::is(const Operand& operand, PyObject* object) {
  return both(isType(operand.value, kObject), equal(unbox(operand.value), addressOf(object)));
}

void Tracelet::check(Val condition, Likelihood failure) {
  if (orElse_) {
    jumpIf(!condition, *orElse_, failure);
  } else {
    guard(condition);
  }
}

Val Tracelet::toObject(const Operand& operand) {
  if (!orElse_) {
    return unbox(guardType(operand.value, kObject));
  }
  check(isType(operand.value, kObject));
  return unbox(refine(operand.value, kObject));
}

Val Tracelet::exact(const Operand& operand, Kind kind) {
  const Val object = toObject(operand);
  choose(equal(load(kBuiltinType, object), addressOf(typeOf(kind))));
  return object;
}

// With no branch, so that equal conversions are merged, and invariant ones leave loops.
Val Tracelet::toInt(const Operand& operand, Kind kind) {
  if (kind == Kind::Bool) {
    const Val isTrue = is(operand, Py_True);
    choose(either(isTrue, is(operand, Py_False)));
    return select(isTrue, integer(1), integer(0));
  }
  if (operand.number) {
    return *operand.number;
  }
  if (operand.leaves == kInt) {
    return unbox(operand.value);
  }
  const Val isUnboxed = isType(operand.value, kInt);
  const Val boxed = call(Helper::IntOf, {operand.value, addressOf(&PyLong_Type)});
  choose(either(isUnboxed, !equal(boxed, kNoInt)));
  return select(isUnboxed, unbox(operand.value), boxed);
}

Val Tracelet::toFloat(const Operand& operand, Kind kind) {
  if (kind != Kind::Float) {
    return op(Opcode::IntToFloat, toInt(operand, kind));
  }
  if (operand.constant != nullptr && PyFloat_CheckExact(operand.constant)) {
    return number(PyFloat_AS_DOUBLE(operand.constant));
  }
  if (operand.leaves == kFloat) {
    return unbox(operand.value, Rep::Float);
  }
  if (operand.leaves == kObject) {
    return load(kFloatValue, exact(operand, Kind::Float));
  }
  const Val isUnboxed = isType(operand.value, kFloat);
  choose(either(isUnboxed, call(Helper::IsFloat, {operand.value, addressOf(&PyFloat_Type)})));
  return select(isUnboxed, unbox(operand.value, Rep::Float),
                call(Helper::FloatOf, {operand.value}));
}

void Tracelet::checkVersion(Val type, PyTypeObject* expected) {
  // 0 is every class that has no version, and no class has the largest number.
  const uint32_t version = jit().classes().versionOf(expected).value_or(UINT32_MAX);
  choose(equal(load(kTypeVersion, type), word(jit().wordOf(version))));
}

Val Tracelet::instanceOf(const Operand& operand, PyTypeObject* type) {
  const Val object = toObject(operand);
  if ((type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) != 0 && type != &PyModule_Type) {
    choose(equal(load(kBuiltinType, object), addressOf(type)));
  } else {
    checkVersion(load(kObjectType, object), type);
  }
  return object;
}

Val Tracelet::made(Val pointer) {
  check(!equal(pointer, 0));
  return pointer;
}

std::vector<Operand> Tracelet::reversed(std::vector<Operand> values) {
  std::ranges::reverse(values);
  return values;
}

void Tracelet::release(const std::vector<Operand>& values) {
  std::vector<Val> counted;
  for (const Operand& operand : values) {
    if ((operand.leaves & kObject) != 0) {
      counted.push_back(operand.value);
    }
  }
  if (!counted.empty()) {
    emit(Opcode::Release, {}, counted);
  }
}

void Tracelet::finish(const std::vector<Operand>& results, const std::vector<Operand>& released) {
  for (size_t n = 0; n < results.size(); ++n) {
    set(operandSlot(static_cast<int>(n)), results[n]);
  }
  if (std::ranges::any_of(released,
                          [](const Operand& each) { return (each.leaves & kObject) != 0; })) {
    at({last_, Place::kDone});
    release(released);
  }
}

void Tracelet::finish(const std::vector<Operand>& results) {
  std::vector<Operand> released(i().consumed);
  for (int turn = 0; turn < i().consumed; ++turn) {
    released[turn] = operand(i().droppedIn(turn));
  }
  finish(results, released);
}

void Tracelet::finishByJump(const std::vector<Operand>& released) {
  at({pc_, Place::kJumped});
  release(released);
  goTo(i().jump, sdk::jumpShare(profile()));
}

Val Tracelet::callVm(Helper helper, std::initializer_list<Val> arguments, int first) {
  std::fill(facts_.begin() + first, facts_.end(), Fact());
  return emit(Opcode::CallVm, {raw(helper), first, std::ssize(facts_)}, arguments);
}

void Tracelet::checkTrap(Place place) {
  at(place);
  guard(equal(load(kFrameTrap, slotAddress(0)), 0), ExitKind::Interrupt);
}

void Tracelet::goTo(int target, std::optional<double> part) {
  goToOffset(Place{target}.offset(), part);
  end();
}

void Tracelet::leaveIf(Val condition, Likelihood likelihood, const std::function<void()>& body) {
  const std::vector<Fact> facts = facts_;
  when(condition, likelihood, body);
  facts_ = facts;
  isOpen_ = true;
}

void Tracelet::dispatch(const std::vector<Alternative>& alternatives,
                        void (*otherwise)(Tracelet&)) {
  if (alternatives.size() == 1 && otherwise == nullptr) {
    alternatives[0].emit();
    return;
  }
  const std::vector<Fact> facts = facts_;
  const auto emitAndLeave = [&](const std::function<void()>& body) {
    facts_ = facts;
    last_ = pc_;
    isOpen_ = true;
    body();
    if (const std::optional<int> target = next()) {
      goTo(*target);
    }
  };
  const double whole = share;
  double rest = 1;
  for (const Alternative& alternative : alternatives) {
    const bool isLast = &alternative == &alternatives.back() && otherwise == nullptr;
    const std::optional<Label> failed = isLast ? std::nullopt : std::optional(newLabel());
    orElse_ = failed;
    choiceFails_ = alternative.share > 0.9 * rest ? Likelihood::Rare : Likelihood::Unknown;
    share = whole * alternative.share;
    rest -= alternative.share;
    emitAndLeave(alternative.emit);
    if (failed) {
      place(*failed);
    }
  }
  orElse_.reset();
  share = whole * std::max(rest, 0.0);
  if (otherwise != nullptr) {
    emitAndLeave([&] { otherwise(*this); });
  }
  share = whole;
}

bool dispatchOnTargets(Tracelet& t, const tierup_distribution& seen,
                       const std::function<Plan(Target)>& plan, void (*otherwise)(Tracelet&)) {
  tierup_distribution current{.other = seen.other};
  for (int entry = 0, kept = 0; entry < TIERUP_DISTRIBUTION_SIZE && seen.counts[entry] != 0;
       ++entry) {
    if (!isOutdated(seen.keys[entry])) {
      current.keys[kept] = seen.keys[entry];
      current.counts[kept++] = seen.counts[entry];
    }
  }
  return dispatchOn(
      t, current, [&](uint32_t key) { return plan(Target::fromKey(key)); }, otherwise);
}

bool dispatchOnSignatures(Tracelet& t, bool hasTrouble,
                          const std::function<Plan(Signature)>& plan) {
  tierup_distribution seen = t.profile().types;
  seen.other = std::max<uint16_t>(seen.other, hasTrouble ? 1 : 0);
  return dispatchOn(t, seen, [&](uint32_t key) { return plan({key}); }, translateGenerically);
}

}  // namespace tierup::python

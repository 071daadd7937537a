#include "clients/lua/translate/tracelet.h"

#include <algorithm>
#include <bit>

namespace tierup::lua {

Registers liveAt(const Function& function, Place place) {
  Registers live = function.flow.live(place.pc);
  if (place.isCounted()) {
    const int first = firstOpenResult(function.proto->code + place.pc);
    live |= registerRange(first, first + place.count());
  }
  live &= ~function.flow.pinned(place.pc);
  if (place.stage == Place::kPrologue) {
    live |= registerRange(0, function.proto->numparams);
  }
  return live;
}

Tracelet::Tracelet(Function& owner, sdk::Outline& outline, Place start, uint64_t count)
    : sdk::Tracelet<Place, Fact, FrameFacts>(owner.jit.vm(), outline, start, count,
                                             owner.proto->maxstacksize + kSpareRegisters),
      function(owner),
      heap(owner.jit.heap()) {
  if (!owner.jit.countsInstructions()) {
    assume(owner.jit.uncountedSymbol());
  }
}

void Tracelet::countInstruction() {
  constexpr int kLongestRun = 32;
  if (!function.jit.countsInstructions()) {
    return;
  }
  // The instruction after this one may be done with it.
  if (int& end = state().firstUncheckedPc; pc() + 1 >= end) {
    for (end = pc() + 2; end < std::min(pc() + kLongestRun, function.proto->sizecode) &&
                         !function.flow.isLeader(end - 1);) {
      ++end;
    }
    guard(less(integer(end - pc()), load(field::kThreadHookCount, context())), ExitKind::Interrupt);
  }
  // Lua does a loop's start and its first call in one step.
  if (opcode() != OP_TFORPREP) {
    count(1);
    sdk::Tracelet<Place, Fact, FrameFacts>::begin({pc(), here().stage, true}, next());
  }
}

void Tracelet::count(int instructions) {
  if (instructions != 0 && function.jit.countsInstructions()) {
    store(field::kThreadHookCount, context(),
          load(field::kThreadHookCount, context()) - instructions);
  }
}

void Tracelet::begin(Place place) {
  typedRegisters_ = {};
  const int next = successorsOf(function.proto, place.pc).next;
  sdk::Tracelet<Place, Fact, FrameFacts>::begin(
      place, next >= 0 ? std::optional(Place{next}) : std::nullopt);
}

int Tracelet::valuesFrom(int first, int fixedCount) const {
  if (!takesOpenResults(instruction())) {
    return fixedCount;
  }
  return here().isCounted() ? firstOpenResult(code()) + here().count() - first : -1;
}

void Tracelet::specialise(const TypedRegisters& registers, Signature signature) {
  typedRegisters_ = registers;
  signature_ = signature;
}

Types Tracelet::seen(int reg) const {
  for (int n = 0; n < typedRegisters_.count; ++n) {
    if (typedRegisters_.registers[n] == reg) {
      return setOf(signature_.leaf(n));
    }
  }
  return knownType(reg);
}

void Tracelet::distinguish(int reg, Types type) {
  const uint32_t local = localOf(reg);
  if (std::ranges::count(preconditions_, local, &tierup_precondition::slot) == 0) {
    preconditions_.push_back({local, type, kAny});
  }
}

Operand Tracelet::require(int reg, Types type, Types accepts) {
  accepts = accepts != 0 ? accepts : type;
  Fact& own = fact(reg);
  if (isSubset(own.type, accepts)) {
    return get(reg);
  }
  if (!own.isChanged && !state().hasCalled && own.type == kAny && liveAt(function, start())[reg] &&
      !isPinned(reg)) {
    distinguish(reg, type);
    tierup_precondition& guard =
        *std::ranges::find(preconditions_, uint32_t(localOf(reg)), &tierup_precondition::slot);
    if (isSubset(guard.type, accepts)) {
      guard.accepts = own.type = accepts;
      return get(reg);
    }
  }
  const Val value = guardType(get(reg).value, accepts);
  if (!isPinned(reg)) {
    own.type = accepts;
    own.constant.reset();
    own.privateInteger.reset();
  }
  return {value, accepts};
}

Operand Tracelet::get(int reg) {
  if (isPinned(reg)) {
    return {load(field::kStackValue, slot(reg))};
  }
  return {emit(Opcode::Get, {localOf(reg)}), fact(reg).type, fact(reg).constant,
          fact(reg).privateInteger};
}

bool Tracelet::isPinnedAfter(int pc, int reg) const {
  const auto [next, jump] = successorsOf(function.proto, pc);
  const auto isPinnedAt = [&](int at) { return at >= 0 && function.flow.pinned(at)[reg]; };
  return isPinnedAt(next) || isPinnedAt(jump);
}

void Tracelet::setResultOf(int pc, int reg, const Operand& operand) {
  emit(Opcode::Set, {localOf(reg)}, {operand.value});
  fact(reg) = {operand.type, operand.constant, operand.privateInteger, true};
  if (isPinnedAfter(pc, reg)) {
    store(field::kStackValue, slot(reg), operand.value);
    fact(reg) = {.isChanged = true};
  }
}

std::vector<Val> Tracelet::callValues(int base, int arguments) {
  std::vector<Val> values;
  for (int reg = base; reg <= base + arguments; ++reg) {
    values.push_back(emit(Opcode::Get, {localOf(reg)}));
  }
  return values;
}

void Tracelet::pinResult(int reg) {
  if (isPinnedAfter(pc(), reg)) {
    store(field::kStackValue, slot(reg), emit(Opcode::Get, {localOf(reg)}));
  }
}

Val Tracelet::closure() { return unbox(emit(Opcode::Get, {0})); }

Operand Tracelet::constant(const TValue& value) {
  const Leaf leaf = ttisnil(&value) ? Leaf::Nil : leafOf(&value);
  const auto with = [&](Val payload) { return Operand{box(leaf, payload), setOf(leaf), value}; };
  switch (leaf) {
    case Leaf::Nil:
    case Leaf::False:
    case Leaf::True:
      return {singleton(leaf), setOf(leaf), value};
    case Leaf::Int:
      return with(integer(ivalue(&value)));
    case Leaf::Float:
      return with(number(fltvalue(&value)));
    case Leaf::LightFunction:
      return with(address(heap.symbolOf(fvalue(&value))));
    default:
      return with(addressOf(gcvalue(&value)));
  }
}

Operand Tracelet::assumed(const Assumed& assumed) {
  for (const uint32_t symbol : assumed.symbols) {
    assume(symbol);
  }
  const TValue& value = assumed.value;
  // A number is often the program's input. It stays private, and all its values share the code.
  if (ttisnumber(&value) || ttislightuserdata(&value)) {
    const Val bits = word(assumed.symbols.back());
    Operand number =
        boxed(leafOf(&value), ttisfloat(&value) ? op(Opcode::BitsToFloat, bits) : bits);
    if (ttisinteger(&value)) {
      number.privateInteger = ivalue(&value);
    }
    return number;
  }
  const Operand operand = constant(value);
  if (ttisLclosure(&value)) {
    known(field::kClosureProto, operand.payload(), addressOf(clLvalue(&value)->p));
  }
  return operand;
}

Operand Tracelet::hinted(Val value) {
  const Types seenTypes = ResultTypes::of(profile()).types;
  if (!std::has_single_bit(seenTypes) || !isSubset(seenTypes, kPresent & ~kBoolean & ~kString)) {
    return {value};
  }
  return {guardType(value, seenTypes), seenTypes};
}

Val Tracelet::callVm(Helper helper, std::initializer_list<Val> arguments, int first, int end) {
  guard(emit(Opcode::LacksWordBits, {frameWord(0, TIERUP_PROTECTED, std::nullopt)}));
  forgetRegisters(first, end);
  end = std::min(end, slotCount());
  return emit(Opcode::CallVm, {raw(helper), localOf(first), localOf(end)}, arguments);
}

void Tracelet::forgetRegisters(int first, int end) {
  state().hasCalled = true;
  state().firstUncheckedPc = 0;
  setFacts(first, end, {.isChanged = true});
}

void Tracelet::checkTrap(Place place) {
  at(place);
  guard(equal(load(field::kFrameTrap, frame()), 0), ExitKind::Interrupt);
}

void Tracelet::didGoTo(Place place) {
  postconditions_.resize(slotCount());
  const Registers live = liveAt(function, place) | function.flow.live(place.pc);
  for (int reg = 0; reg < slotCount(); ++reg) {
    if (live[reg]) {
      postconditions_[reg].type |= fact(reg).type;
      postconditions_[reg].changed |= fact(reg).isChanged;
    }
  }
}

void Tracelet::branch(Val jumps) {
  const auto [next, jump] = successorsOf(function.proto, pc());
  const Label taken = newLabel();
  jumpIf(jumps, taken);
  goTo({next}, 1 - jumpShare());
  place(taken);
  goTo({jump}, jumpShare());
}

void Tracelet::submit() {
  for (size_t reg = 0; reg < postconditions_.size(); ++reg) {
    postconditions_[reg].slot = localOf(static_cast<int>(reg));
  }
  std::erase_if(postconditions_, [](const tierup_postcondition& fact) {
    return fact.type == 0 || (!fact.changed && fact.type == kAny);
  });
  Translation::submit(preconditions_, postconditions_);
}

}  // namespace tierup::lua

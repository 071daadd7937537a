// One translation in the making: its body, and what is known of the registers so far.
#pragma once

#include <optional>
#include <vector>

#include "clients/lua/profile/function.h"
#include "clients/lua/profile/jit.h"
#include "clients/lua/profile/observation.h"
#include "clients/lua/runtime/description.h"
#include "clients/sdk/tracelet.h"

namespace tierup::lua {

/// A VM value, and what is known of it without a test.
struct Operand {
  Val value;
  Types type = kAny;
  /// A number is here only if it is written in the code: the daemon may learn no other.
  std::optional<TValue> constant;
  /// The value of an assumed integer, which may go into symbols but not into ops.
  std::optional<int64_t> privateInteger;

  [[nodiscard]] bool is(Types types) const { return isSubset(type, types); }
  [[nodiscard]] Val payload() const {
    return value.emitter->unbox(value, type == kFloat ? Rep::Float : Rep::Int);
  }
};

inline Operand boxed(Leaf leaf, Val payload) { return {box(leaf, payload), setOf(leaf)}; }

/// What is known of a register.
struct Fact {
  Types type = kAny;
  std::optional<TValue> constant;
  std::optional<int64_t> privateInteger;
  bool isChanged = false;
};

/// What is known of the frame as a whole.
struct FrameFacts {
  /// Its closure is the prototype's only one.
  bool isClosureChecked = false;
  bool hasCalled = false;
  /// A count hook is not due before this instruction.
  int firstUncheckedPc = 0;
};

class Tracelet : public sdk::Tracelet<Place, Fact, FrameFacts> {
 public:
  Tracelet(Function& owner, sdk::Outline& outline, Place start, uint64_t count);

  // The instruction being translated.
  void begin(Place place);
  [[nodiscard]] const Instruction* code() const { return function.proto->code + pc(); }
  [[nodiscard]] Instruction instruction() const { return *code(); }
  [[nodiscard]] OpCode opcode() const { return GET_OPCODE(*code()); }
  [[nodiscard]] int a() const { return GETARG_A(*code()); }
  [[nodiscard]] int b() const { return getarg(*code(), POS_B, SIZE_B); }
  [[nodiscard]] int c() const { return getarg(*code(), POS_C, SIZE_C); }
  [[nodiscard]] bool k() const { return getarg(*code(), POS_k, 1) != 0; }
  [[nodiscard]] const tierup_profile& profile() const { return function.profile(pc()); }
  [[nodiscard]] bool saw(uint32_t flags) const { return (profile().flags & flags) != 0; }
  /// The number of values from a register up to the end of B, or of the open results; -1 if only
  /// L->top knows.
  [[nodiscard]] int valuesFrom(int first, int fixedCount) const;

  // Counting for a hook, in a state that does. Native code exits before the hook is due.
  /// At the start of each instruction.
  void countInstruction();
  /// For those that are done in passing; negative for the next, if Lua does not count it.
  void count(int instructions);

  // Types. `seen` is what the profile says of a typed register; `typed` also guards it.
  void specialise(const TypedRegisters& registers, Signature signature);
  [[nodiscard]] Types seen(int reg) const;
  [[nodiscard]] Types knownType(int reg) const { return fact(reg).type; }
  [[nodiscard]] std::optional<TValue> knownConstant(int reg) const { return fact(reg).constant; }
  Operand typed(int reg) { return require(reg, seen(reg)); }
  /// Guards a type, as a precondition if it can. The body may count only on `accepts`.
  Operand require(int reg, Types type, Types accepts = 0);
  /// Adds a precondition that only tells this translation from the others of its chain.
  void distinguish(int reg, Types type);

  // Values.
  Operand get(int reg);
  void set(int reg, const Operand& operand) { setResultOf(pc(), reg, operand); }
  /// The same for a later instruction, which this one's translation includes.
  void setResultOf(int pc, int reg, const Operand& operand);
  /// The function and the arguments of a call, as they are after any `pass`.
  std::vector<Val> callValues(int base, int arguments);
  /// Assigns a register for an inlined callee only: the instruction's other paths must not read it.
  void pass(int reg, Val value) { emit(Opcode::Set, {localOf(reg)}, {value}); }
  /// Copies a register that an inlined callee assigned to its slot, if closures need it there.
  void pinResult(int reg);
  Val slot(int reg) { return emit(Opcode::SlotAddress, {localOf(reg)}); }
  Val closure();
  Operand constant(const TValue& value);
  Operand constantAt(int index) { return constant(function.proto->k[index]); }
  Operand operandC() { return k() ? constantAt(c()) : get(c()); }
  Operand nil() { return constant(makeValue(0, LUA_VNIL)); }
  Operand assumed(const Assumed& assumed);
  Val addressOf(GCObject* object) { return address(heap.symbolOf(object)); }
  template <typename Object>
  Val addressOf(Object* object) {
    return addressOf(reinterpret_cast<GCObject*>(object));
  }
  /// Narrows a value to the types that the instruction gave before, if that is worth a guard.
  Operand hinted(Val value);

  // Calls into the VM.
  /// The helper overwrites the registers from `first` up to, not including, `end`.
  Val callVm(Helper helper, std::initializer_list<Val> arguments, int first, int end = kAll);
  /// What must follow `callVm`, on the way to a place.
  void checkTrap(Place place);
  void forgetRegisters(int first, int end = kAll);

  // Control.
  /// Goes to the instruction's `jump` successor if true, else to its `next`.
  void branch(Val jumps);
  /// The share of the instruction's runs that took its jump.
  [[nodiscard]] double jumpShare() const { return sdk::jumpShare(profile()); }

  /// Hands the finished translation to the SDK.
  void submit();

  static constexpr int kAll = 1000;

  Function& function;
  HeapWatch& heap;

 private:
  [[nodiscard]] bool isPinned(int reg) const { return function.flow.pinned(pc())[reg]; }
  [[nodiscard]] bool isPinnedAfter(int pc, int reg) const;
  void didGoTo(Place place) override;

  TypedRegisters typedRegisters_;
  Signature signature_;
  std::vector<tierup_precondition> preconditions_;
  /// By register, merged over the `goto`s so far.
  std::vector<tierup_postcondition> postconditions_;
};

/// The registers whose values a point carries. Pinned ones are in their slots instead.
Registers liveAt(const Function& function, Place place);

}  // namespace tierup::lua

// One translation in the making: its body, and what is known of the frame's slots so far.
//
// The stack's height is known at each instruction, so its values are locals of the wire contract.
// Each slot owns a reference. An instruction makes all its checks before its first effect, and
// retaining is one; the optimizer removes most of what is retained and released here.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "clients/python/jit.h"
#include "clients/python/profile/observation.h"
#include "clients/python/runtime/description.h"

namespace tierup::python {

/// A VM value, and what is known of it without a test.
struct Operand {
  Val value;
  Leaves leaves = kPresent;
  PyObject* constant = nullptr;
  /// For a constant int, its number.
  std::optional<Val> number;
  bool isBool = false;
};

/// Slots past a function's own, for the start of an inlined callee's frame.
inline constexpr int kMostInlinedParameters = 12;
inline constexpr int kSpareSlots = Frame::kFirstLocal + kMostInlinedParameters + 3;

inline int stackSlot(const Function& function, int position) {
  return Frame::kFirstLocal + function.locals + position;
}
inline int slotCount(const Function& function) {
  return stackSlot(function, function.code->co_stacksize) + kSpareSlots;
}

class Tracelet : public sdk::Translation {
 public:
  Tracelet(Function& owner, sdk::Outline& outline, Place start, uint64_t count);

  // The instruction being translated.
  void begin(int instruction);
  [[nodiscard]] int pc() const { return pc_; }
  [[nodiscard]] const Instruction& i() const { return function.bytecode[pc_]; }
  [[nodiscard]] const tierup_profile& profile() const { return function.profile(pc_); }
  [[nodiscard]] bool saw(uint32_t flags) const { return (profile().flags & flags) != 0; }
  [[nodiscard]] PyObject* name(int index) const {
    return PyTuple_GET_ITEM(function.code->co_names, index);
  }
  /// Whether the next instruction is this one, and may be done together with the present one.
  [[nodiscard]] bool canFuse(int opcode, int arg) const;
  /// From here on `finish` completes the next instruction.
  void fuse() { last_ = pc_ + 1; }

  // Slots. An operand is counted from the instruction's first; below 0, it stays on the stack.
  [[nodiscard]] int operandSlot(int n) const { return stackSlot(function, i().base() + n); }
  Operand get(int slot);
  void set(int slot, const Operand& operand);
  Operand operand(int n) { return get(operandSlot(n)); }
  std::vector<Operand> operands(int first = 0);
  Operand local(int n) { return get(Frame::kFirstLocal + n); }
  Val slotAddress(int slot) { return emit(Opcode::SlotAddress, {slot}); }
  /// Copies values to the slots above the frame, for a helper to read. Gives their address.
  Val spill(const std::vector<Operand>& values);

  // Values. None of these retains.
  Val addressOf(const void* object) { return address(jit().symbolOf(object)); }
  Operand constant(PyObject* object);
  Operand null() { return {singleton(Leaf::Null), kNull}; }
  Operand ofObject(Val pointer) { return {box(Leaf::Object, pointer), kObject}; }
  Operand ofObjectOrNull(Val pointer);
  Operand ofInt(Val number) { return {box(Leaf::Int, number), kInt}; }
  Operand ofFloat(Val number) { return {box(Leaf::Float, number), kFloat}; }
  Operand ofBool(Val truth);
  Operand retained(const Operand& operand);
  /// Whether the value is this object, which is no number.
  Val is(const Operand& operand, PyObject* object);

  // Checks. One that fails goes to the next alternative, or else exits.
  void check(Val condition, Likelihood failure = Likelihood::Rare);
  /// A check that tells this alternative from the others.
  void choose(Val condition) { check(condition, choiceFails_); }
  Val toObject(const Operand& operand);
  /// The object, which has exactly this built-in type.
  Val exact(const Operand& operand, Kind kind);
  Val toInt(const Operand& operand, Kind kind = Kind::Int);
  /// Of an Int, a Bool or a Float.
  Val toFloat(const Operand& operand, Kind kind = Kind::Float);
  /// Checks a class, given as a pointer, by its version.
  void checkVersion(Val type, PyTypeObject* expected);
  /// The object, which is an instance of this very class, as the class is now.
  Val instanceOf(const Operand& operand, PyTypeObject* type);
  /// Checks that a helper did not give null.
  Val made(Val pointer);

  // Completing the instruction. Results are owned.
  void finish(const std::vector<Operand>& results, const std::vector<Operand>& released);
  /// Releases all the operands.
  void finish(const std::vector<Operand>& results);
  /// Takes the instruction's jump, with its stack as it is.
  void finishByJump(const std::vector<Operand>& released);
  void release(const std::vector<Operand>& values);
  static std::vector<Operand> reversed(std::vector<Operand> values);

  // Calls into the VM.
  /// The helper overwrites the slots from `first` up.
  Val callVm(Helper helper, std::initializer_list<Val> arguments, int first);
  /// What must follow `callVm`, on the way to a place.
  void checkTrap(Place place);

  // Control. Unless told otherwise, the translation goes on after the instruction.
  void at(Place place) { atOffset(place.offset()); }
  void goTo(int target, std::optional<double> part = std::nullopt);
  void end() { isOpen_ = false; }
  [[nodiscard]] std::optional<int> next() const {
    return isOpen_ ? std::optional(last_ + 1) : std::nullopt;
  }
  /// Emits `body`, which must leave the translation, to run if the condition is true.
  void leaveIf(Val condition, Likelihood likelihood, const std::function<void()>& body);

  /// One way to do the instruction, and the share of its runs that took it.
  struct Alternative {
    std::function<void()> emit;
    double share;
  };
  /// Tries each in turn, and then `otherwise` if there is one.
  void dispatch(const std::vector<Alternative>& alternatives, void (*otherwise)(Tracelet&));

  /// Adds to the function's Payoff, for each run of the alternative being emitted.
  void save(double nanoseconds) const { function.payoff.saved += nanoseconds * runs(); }
  [[nodiscard]] double runs() const { return share * profile().count; }

  Function& function;
  /// The share of the instruction's runs that reach the alternative being emitted.
  double share = 1;

 private:
  struct Fact {
    Leaves leaves = kAny;
    PyObject* constant = nullptr;
    std::optional<Val> number;
    bool isBool = false;
  };

  int pc_;
  int last_;
  bool isOpen_ = true;
  std::optional<Label> orElse_;
  Likelihood choiceFails_ = Likelihood::Rare;
  std::vector<Fact> facts_;
};

/// The executor runs the instruction.
void translateGenerically(Tracelet& t);

/// What emits an alternative; empty if there is no special code for it.
using Plan = std::function<void()>;

// These translate an instruction as an alternative for each entry of a distribution, and then
// generically if that leaves anything out. False if there is no alternative at all.
bool dispatchOnTargets(Tracelet& t, const tierup_distribution& seen,
                       const std::function<Plan(Target)>& plan,
                       void (*otherwise)(Tracelet&) = translateGenerically);
/// `hasTrouble` says that an alternative's checks may fail often.
bool dispatchOnSignatures(Tracelet& t, bool hasTrouble, const std::function<Plan(Signature)>& plan);

}  // namespace tierup::python

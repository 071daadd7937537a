// One translation in the making, in the terms of CPython's frames and objects.
//
// The stack's height is known at each instruction, so its values are locals of the wire contract.
// A translation counts references just where the interpreter does, and the optimizer removes most
// of that. An instruction makes all its checks before its first effect, and retaining is one.
#pragma once

#include <vector>

#include "clients/python/profile/observation.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/text.h"
#include "clients/python/translate/description.h"
#include "clients/sdk/tracelet.h"

namespace tierup::python {

/// A number or a string, and how it is to be written.
struct Unwritten {
  Style style;
  Val value;
};

/// An int of 128 bits that is not negative.
struct Halves {
  Val low;
  Val high;
};

/// What is known of a value without a test.
struct Fact {
  enum Ownership : uint8_t { kEither, kOwned, kBorrowed, kImmortal };

  Ownership ownership = kEither;
  bool isBool = false;
  PyObject* constant = nullptr;
  /// For a constant int, its number.
  std::optional<Val> number;
  /// For one that the program computed, what that symbol stands for.
  std::optional<int64_t> privateNumber;
  /// For a new string or wide int, what it was made from. Who uses only that needs no object.
  std::optional<Unwritten> unwritten;
  std::optional<Halves> halves;

  [[nodiscard]] bool mayBeOwned() const { return ownership <= kOwned; }
};

struct Operand : Fact {
  Val value;
};

using Operands = std::vector<Operand>;
/// What emits one way to do an instruction; empty if there is no special code for it.
using Plan = std::function<void()>;

/// The most parameters of a function that is called directly, or inlined.
inline constexpr int kMostParameters = 16;
/// Slots past a function's own, for the start of a callee's frame.
inline constexpr int kCalleeSlots = kFirstLocalSlot + kMostParameters;
static_assert(kCalleeSlots <= kLargestInlinedFrame);

class Tracelet : public sdk::Tracelet<Place, Fact> {
 public:
  Tracelet(Function& owner, sdk::Outline& outline, Place start, uint64_t count);

  // The instruction being translated.
  [[nodiscard]] const Instruction& i() const { return function.bytecode[pc()]; }
  [[nodiscard]] const tierup_profile& profile() const { return function.profile(pc()); }
  [[nodiscard]] bool saw(uint32_t flags) const { return (profile().flags & flags) != 0; }
  /// Whether its checks must lead to the generic translation, since they fail too often to exit.
  [[nodiscard]] bool isUnreliable() const {
    return saw(kSeenRaise | kSeenHardCase) || function.distrusted.contains(pc());
  }
  [[nodiscard]] PyObject* name(int index) const {
    return PyTuple_GET_ITEM(function.code->co_names, index);
  }
  /// From here on an exit resumes at this stage, with this many values above its first operand's
  /// place.
  void reach(Stage stage, int above) { at(function.place(pc(), stage, i().base() + above)); }

  // Slots. An operand is counted from the instruction's first; below 0, it stays on the stack.
  [[nodiscard]] int operandSlot(int n) const {
    return kFirstLocalSlot + function.locals + i().base() + n;
  }
  Operand get(int slot);
  void set(int slot, const Operand& operand);
  Operand operand(int n) { return get(operandSlot(n)); }
  /// That of a FOR_ITER or a SEND.
  Operand iterator() { return operand(-kIteratorSlots); }
  Operands operands(int first = 0);
  Operand local(int n) { return get(kFirstLocalSlot + n); }
  /// The frame of this function, inlined or not.
  Val ownFrame() { return emit(Opcode::SlotAddress, {0}); }

  // Values.
  Val addressOf(const void* object) { return address(program().symbolOf(object)); }
  Val pointerOf(const Operand& operand) { return unbox(operand.value); }
  /// For a reference that is counted already.
  Operand owned(Val pointer) { return {{Fact::kOwned}, box(Leaf::Owned, pointer)}; }
  Operand ownedOrNull(Val pointer);
  Operand borrowed(Val pointer) { return {{Fact::kBorrowed}, box(Leaf::Borrowed, pointer)}; }
  Operand immortal(Val pointer) { return {{Fact::kImmortal}, box(Leaf::Borrowed, pointer)}; }
  Operand null() { return immortal(integer(0)); }
  /// The same object, with no reference of its own.
  Operand lent(const Operand& operand) { return borrowed(pointerOf(operand)); }
  /// Takes a new reference.
  Operand retained(Val pointer) { return copyOf(owned(pointer)); }
  /// Another reference of the same sort.
  Operand copyOf(const Operand& operand);
  /// Takes a new reference. Code must guard, or assume, whatever keeps the object alive. The daemon
  /// may learn its numbers, so one that `holdsNumbers` must be from the source.
  Operand constant(PyObject* object);
  /// The same, as LOAD_CONST gives it.
  Operand literal(PyObject* object);
  /// The address, with what never changes about the object.
  Val constantPointer(PyObject* object);
  Operand newInt(Val number) { return owned(newBox(BoxKind::Int, number)); }
  Operand newFloat(Val number) { return owned(newBox(BoxKind::Float, number)); }
  Operand ofBool(Val truth);
  /// Makes the operand's reference a counted one, for whatever takes it over.
  Val steal(const Operand& operand);
  /// The same, as the word for a slot that the optimizer does not know of.
  Val slotFor(const Operand& operand);
  /// Whether the value is this object, which is no number.
  Val is(const Operand& operand, const PyObject* object) {
    return equal(pointerOf(operand), addressOf(object));
  }
  /// A new object of a built-in type. It exits if there is no memory.
  Val allocate(Helper helper, PyTypeObject* type, std::initializer_list<Val> arguments = {});
  /// Moves the operand into a field that holds nothing.
  void fill(Field field, Val address, const Operand& operand);
  /// The same in two steps, for fields of a new object that lie this many bytes apart. Only the
  /// stores that come before any branch tell the optimizer what it holds, and stealing may branch.
  void storeAll(Field first, int64_t stride, Val address, const Operands& operands);
  void stealAll(const Operands& operands);
  /// Moves the operand into a field of `container` that holds `old`, which the caller must release.
  void replace(Val container, Field field, Val address, Val old, const Operand& operand);

  // Checks. One that fails goes to the next alternative, or else exits.
  /// The object, which has exactly this built-in type.
  Val exact(const Operand& operand, Kind kind);
  /// Of an Int, a Bool, or one of numpy's integers.
  Val toInt(const Operand& operand, Kind kind = Kind::Int);
  /// Of a Float or numpy's, or of any of those that a float holds exactly.
  Val toFloat(const Operand& operand, Kind kind = Kind::Float);
  /// Checks a class, given as a pointer, by its version.
  void checkVersion(Val type, PyTypeObject* expected);
  /// The object, which is an instance of this very class, as the class is now.
  void checkInstance(Val object, PyTypeObject* type);
  Val instanceOf(const Operand& operand, PyTypeObject* type);
  /// The same for the class itself.
  void checkClass(const Operand& operand, PyTypeObject* type);
  Val nonNull(Val pointer);
  /// For what is read from a module's variables, or stored there.
  void checkNotLazy(const Operand& value);

  // Completing the instruction.
  void finish(const Operands& results, const Operands& released);
  /// Releases all the operands.
  void finish(const Operands& results);
  /// Gives an iterator that keeps its own position, with a null index if the instruction has one.
  void finishWithIterator(const Operand& iterator, const Operands& released);
  /// Completes the instructions that follow too, up to `last`, which leaves this in the slot.
  void finishThrough(int last, int slot, const Operand& result, const Operands& released);
  /// Takes the instruction's jump, with its stack as it is.
  void finishByJump(const Operands& released, double part);
  /// Frees what needs CPython by an exit, or in place if the instruction has been seen to.
  void release(const Operands& values);
  void releaseInPlace(const Operands& values);
  /// Leaves what needs CPython deferred. False if none of the values has a count.
  bool drop(const Operands& values);
  Val hasDeferred();

  /// The helper overwrites the slots from `first` up.
  Val callVm(Helper helper, std::initializer_list<Val> arguments, int first);
  /// Follows a call that gives 0 if it raised or the epoch is over. It exits then, or takes the
  /// exception to its handler if the instruction has been seen to raise.
  void checkOutcome(Val outcome);
  /// Exits if the handler that this is in has not made its exception, which outside code could see.
  void requireExceptionMade();
  /// Takes the exception that is on its way to its handler, or out of the frame.
  void raise();

  Function& function;

 private:
  Operand constant(PyObject* object, bool isCounted);
  Val newBox(BoxKind kind, Val number) { return emit(Opcode::NewBox, {raw(kind)}, {number}); }
  bool assumeStable(PyTypeObject* type);
  Val open(BoxKind kind, const Operand& operand);
  bool emitOnCounted(Opcode opcode, const Operands& values);
};

/// The ways in which an instruction was seen to run, each with its translation if it has one.
class Cases {
 public:
  explicit Cases(Tracelet& t) : t_(t), isComplete_(!t.isUnreliable()) {}

  /// The plan for a number goes first: any other's check would make its box.
  void add(const Plan& plan, double count, bool isForNumber = false);
  Cases& addSignatures(const std::function<Plan(Signature)>& plan);
  /// Leaves out builtins, and what will not be seen again.
  Cases& addTargets(const std::function<Plan(Target)>& plan);
  /// Each instance's class, as it is now.
  Cases& addClasses(const std::function<Plan(PyTypeObject*)>& plan);
  /// `sizes` has a bit for each. There is no plan for those above `most`, or for many.
  Cases& addSizes(uint32_t sizes, int most, const std::function<Plan(int)>& plan);
  /// For an instruction whose plans cover its hard cases, and the ways in which it raises.
  void expectMisses() { isComplete_ = !t_.function.distrusted.contains(t_.pc()); }
  void addUnknown(double count) { add(nullptr, count); }
  /// Emits the plans, then the generic translation if they leave anything out.
  /// `forAny` goes before that, and takes its place unless the instruction was seen to need it.
  void emit(const Plan& forAny = nullptr);

 private:
  struct Case {
    Plan plan;
    double count;
    bool isForNumber;
  };

  Tracelet& t_;
  std::vector<Case> cases_;
  double total_ = 0;
  bool isComplete_;
};

/// Whether translations look into such a constant for numbers.
inline bool holdsNumbers(PyObject* object) {
  return PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PySlice_Check(object);
}

/// The instruction as the interpreter does it.
void translateGenerically(Tracelet& t);
/// One plan whatever the profile says, with the generic translation behind it if that is needed.
void translateBy(Tracelet& t, const Plan& plan);

/// The share of an instruction's runs that took its jump.
double jumpShareOf(const Tracelet& t);

}  // namespace tierup::python

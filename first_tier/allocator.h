// Allocates registers while the code is made, in one pass, for any machine.
//
// A live value is in one register, in its stack slot, or in both. The first edge to a block settles
// where its values are, and the other edges move theirs there. Warm blocks come first, so a cold
// path pays for its own calls.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "first_tier/lifetimes.h"
#include "first_tier/moves.h"
#include "first_tier/stack_slots.h"

namespace tierup::first_tier {

/// A bit for each register.
using RegisterSet = uint64_t;
constexpr RegisterSet setOf(auto... names) { return ((RegisterSet{1} << names) | ...); }

struct Machine {
  /// Those that may be allocated.
  RegisterSet integers = 0;
  RegisterSet floats = 0;
  /// Those of them that a call leaves alone.
  RegisterSet preserved = 0;
  /// Not allocated, and not used by a move from memory to memory.
  Register spare = 0;
  /// Where a C function takes its integers. Its floats are in the eight from `firstFloatArgument`.
  std::span<const Register> arguments;
  Register firstFloatArgument = 0;
  /// Has the address for a call of a region.
  Register callTarget = 0;
};

class Allocator {
 public:
  /// `emit` must leave the condition flags alone. `argumentBytes` are kept for outgoing arguments.
  Allocator(const lir::Function& function, const Lifetimes& lifetimes, const Machine& machine,
            uint32_t argumentBytes, std::function<void(const Move&)> emit);

  /// Blocks come in the order of the layout, and `advance` before each of their instructions.
  void enter(uint32_t block);
  void advance();

  // Each register that these give stays as it is until the next instruction.

  /// Wherever the value is.
  Location locate(Value value);
  /// The value in a register. Only a constant or an import may be held otherwise than as `type`.
  Register use(Value value, lir::Type type);
  /// For an instruction that reads all its operands before it writes.
  Register define(Value result);
  /// For an instruction that overwrites an operand: the result's register, which now holds that.
  Register defineOver(Value result, Value operand);
  /// Empties a register for the instruction's own use. It precedes the other calls.
  void reserve(Register name);
  /// Whether the value is in a register that the instruction may overwrite.
  [[nodiscard]] bool diesInRegister(Value value) const;

  /// Puts the arguments in their places, and what is live where it survives a call.
  void prepareCall(Moves& arguments);
  /// The moves, in order, that an edge from here needs. It emits nothing.
  Moves cross(const lir::Edge& edge);
  /// Whether such moves harm no other edge from here.
  [[nodiscard]] bool areHarmless(const Moves& moves) const;

  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] RegisterSet preservedInUse() const { return everUsed_ & machine_.preserved; }
  /// The bytes of arguments and stack slots.
  [[nodiscard]] uint32_t frameBytes() const { return slots_.end(); }

 private:
  static constexpr size_t kRegisters = 64;

  struct State {
    RegisterSet held = 0;
    /// Those of `held` whose value is in its slot too.
    RegisterSet saved = 0;
    std::array<Value, kRegisters> values;

    void put(Register name, Value value, bool isSaved);
  };

  [[nodiscard]] std::optional<Register> registerOf(Value value) const;
  Location slotOf(Value value) { return {Location::Kind::Stack, slots_.offsetOf(value)}; }
  Location find(Value value);
  [[nodiscard]] RegisterSet classOf(lir::Type type) const {
    return type == lir::Type::Float ? machine_.floats : machine_.integers;
  }
  /// The registers whose values are needed at a position or later.
  [[nodiscard]] RegisterSet liveAt(Position position) const;
  [[nodiscard]] Position nextUse(Value value) const;
  [[nodiscard]] bool isUsedWithin(Value value, Interval interval) const;
  [[nodiscard]] bool outlivesCall(Value value, Position after) const;

  /// The best of some free registers, for a value that must survive a call or need not.
  Register choose(RegisterSet free, bool mustSurvive);
  /// An empty register of a class, outside `kept`. Those that are dead at `from` count as empty.
  Register take(Value value, lir::Type type, RegisterSet kept, Position from);
  void evict(Register name);
  Register bind(Register name, Value value, bool isSaved);

  State settle(const lir::Edge& edge);
  void settlePhis(const lir::Edge& edge, State& state);
  void loadForLoop(uint32_t header, State& state);

  const lir::Function& function_;
  const Lifetimes& lifetimes_;
  const Machine& machine_;
  std::function<void(const Move&)> emit_;
  StackSlots slots_;

  State state_;
  RegisterSet locked_ = 0;
  RegisterSet everUsed_ = 0;
  Position position_ = 0;
  bool isCold_ = false;
  /// The warm loops around this place, outermost first.
  std::vector<Interval> loops_;
  /// By block, an index into `states_`.
  std::vector<uint32_t> entryStates_;
  std::vector<State> states_;

  // By value
  /// The last use in this block, or its end. Earlier for a value that is dead here.
  std::vector<Position> liveUntil_;
  /// The register that it was last put in, or that it had best be put in.
  std::vector<Register> homes_;
};

}  // namespace tierup::first_tier

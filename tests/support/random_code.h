// Random expressions and straight-line statements, for random_region.cpp.
#pragma once

#include <cstdint>
#include <map>

#include "tests/support/body_writer.h"
#include "tests/support/dice.h"
#include "tests/support/test_vm.h"

namespace tierup::test {

/// Writes one body. The order of choices never depends on the order in which C++ evaluates a call's
/// arguments, so a seed gives the same code with every compiler.
class RandomCode : public BodyWriter {
 public:
  explicit RandomCode(Dice& dice) : dice_(dice) {}

  /// Does not use `call_vm`, and does nothing visible before its last exit.
  void statement();
  uint32_t integerExpression(int depth = 2);
  uint32_t condition();
  uint32_t anyValue();
  /// A value of the type that a local usually has.
  uint32_t valueFor(uint32_t local);
  /// Guards the type, unless a precondition has.
  uint32_t payloadOf(uint32_t local, Type type);
  uint32_t box(Type type, uint32_t payload) { return op(Opcode::Box, {type}, {payload}); }
  void set(uint32_t local, uint32_t value);
  uint32_t newLabel() { return labels_++; }

  /// The locals whose types the block's preconditions give.
  std::map<uint32_t, Type> knownTypes;
  /// A bit for each of the two scoped locals that is live.
  uint32_t scope = 0;

 private:
  using enum Opcode;

  uint32_t context() { return op(Opcode::Context); }
  uint32_t unbox(Type type, uint32_t value);
  uint32_t guarded(Type type, uint32_t value);
  uint32_t integerLeaf();
  uint32_t floatExpression(int depth = 2);
  uint32_t object();
  uint32_t mixedLocal();
  uint32_t field(uint32_t object, uint32_t name);
  uint32_t element(uint32_t object);
  uint32_t cell();
  uint32_t valueForField(uint32_t name);
  void storePart(Class memory, uint32_t object, uint32_t address, uint32_t value);
  uint32_t allocate(bool mayNest);
  void dispatch();
  void changeHeap();
  void changeGlobals();

  Dice& dice_;
  uint32_t labels_ = 0;
};

}  // namespace tierup::test

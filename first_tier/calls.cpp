#include "first_tier/calls.h"

#include <algorithm>
#include <utility>

namespace tierup::first_tier {
namespace {

/// Deals out the places of a C function's arguments.
class ArgumentPlaces {
 public:
  explicit ArgumentPlaces(const Machine& machine) : machine_(machine) {}

  Location next(lir::Type type) {
    constexpr Register kFloats = 8;
    const bool isFloat = type == lir::Type::Float;
    if (isFloat ? floats_ < kFloats : integers_ < machine_.arguments.size()) {
      return Location::of(isFloat ? machine_.firstFloatArgument + floats_++
                                  : machine_.arguments[integers_++]);
    }
    return {Location::Kind::Stack, std::exchange(stackBytes, stackBytes + sizeof(uint64_t))};
  }

  uint32_t stackBytes = 0;

 private:
  const Machine& machine_;
  size_t integers_ = 0;
  Register floats_ = 0;
};

}  // namespace

uint32_t argumentBytesOf(const lir::Function& function, const Machine& machine) {
  uint32_t most = 0;
  for (const lir::Instr& instr : function.instrs) {
    if (instr.op == lir::Op::Call) {
      ArgumentPlaces places(machine);
      for (const Value argument : function.operandsOf(instr)) {
        places.next(function[argument].type);
      }
      most = std::max(most, places.stackBytes);
    }
  }
  return most;
}

void passToHelper(const lir::Function& function, const lir::Instr& call, Allocator& registers) {
  ArgumentPlaces places(registers.machine());
  Moves arguments;
  for (const Value argument : function.operandsOf(call)) {
    arguments.push_back({places.next(function[argument].type), registers.locate(argument)});
  }
  registers.prepareCall(arguments);
}

void passToRegion(const lir::Function& function, const lir::Instr& call, Allocator& registers) {
  const std::span<const Value> operands = function.operandsOf(call);
  ArgumentPlaces places(registers.machine());
  Moves arguments{{Location::of(registers.machine().callTarget), registers.locate(operands[0])}};
  for (const Value argument : operands.subspan(1)) {
    arguments.push_back({places.next(lir::Type::Int), registers.locate(argument)});
  }
  registers.prepareCall(arguments);
}

}  // namespace tierup::first_tier

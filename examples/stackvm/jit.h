// What the interpreter sees of the JIT.
#pragma once

#include <tierup/loop_jit.h>

#include "program.h"

using namespace tierup;
using namespace tierup::sdk;

enum MemoryClass : uint8_t { kHeader, kItems, kOutput };
enum Helper : uint8_t { kPrint = LoopVm::kFirstHelper };

/// A profile's key has this many bits for the type of each operand, the last operand's lowest.
inline constexpr int kTypeBits = 4;
inline bool dependsOnTypes(Op op) { return op != Op::Store && op != Op::Print; }

struct Jit : LoopFunction {
  explicit Jit(const Program& source);
  void observe(uint32_t pc, const Value* top);
  uint32_t enter(uint32_t pc, Value* frame);
  void translate() override;

  /// A value as native code keeps it in its frame: unboxed, with its type beside it.
  struct Slot {
    int64_t payload;
    int64_t type;
  };

  const Program& program;
  std::vector<Slot> slots;
};

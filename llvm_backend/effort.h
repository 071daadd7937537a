// How hard LLVM works on a region.
#pragma once

#include <cstdint>

namespace tierup::backend {

enum class Effort : uint8_t {
  /// Any loop mostly enters the VM, so there is little to keep in registers or to overlap.
  Plain,
  /// Also the passes for loops, and scheduling.
  Loops,
  /// Also those for vectors.
  Vectors,
  /// All of -O2.
  Full,
};

}  // namespace tierup::backend

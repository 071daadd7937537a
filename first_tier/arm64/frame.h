// A region's native frame: the code that makes and leaves it, and its description for unwinders.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "first_tier/allocator.h"
#include "first_tier/arm64/assembler.h"
#include "lir/blob_writer.h"

namespace tierup::first_tier::arm64 {

/// Where `leaveAndJump` jumps.
inline constexpr Register kCallTarget = x17;

constexpr uint32_t dwarfNumberOf(Register name) {
  return isFloat(name) ? info(Processor::Arm64).firstFloat + (name - d0) : name;
}

/// The frame's shape is known only after the code is made. So the prologue is put in front then,
/// and the code jumps to epilogues at its end.
class Frame {
 public:
  explicit Frame(Assembler& code) : code_(code) {}

  void leaveAndReturn() { code_.jump(returning_); }
  void leaveAndJump();

  /// Lays out the code after the data, and the .eh_frame section after that.
  lir::Image finish(std::string data, RegisterSet pushed, uint32_t bytes);

 private:
  Assembler& code_;
  Label returning_ = code_.newLabel();
  std::optional<Label> jumping_;
};

}  // namespace tierup::first_tier::arm64

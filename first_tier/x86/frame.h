// A region's native frame: the code that makes and leaves it, and its description for unwinders.
#pragma once

#include <cstdint>
#include <vector>

#include "first_tier/allocator.h"
#include "first_tier/x86/assembler.h"
#include "lir/blob_writer.h"

namespace tierup::first_tier::x86 {

/// Where `tailCall` jumps.
inline constexpr Register kCallTarget = r11;

/// The frame's shape is known only after the code is made, so its pieces are spliced in.
class Frame {
 public:
  /// Starts the code with the prologue.
  explicit Frame(Assembler& code) : code_(code) { code_.splice(Prologue); }

  void leaveAndReturn() { leave(Return); }
  void leaveAndJump() { leave(Jump); }

  /// Lays out the code after the data, and the .eh_frame section after that.
  lir::Image finish(std::string data, RegisterSet pushed, uint32_t bytes);

 private:
  enum Piece : uint8_t { Prologue, Return, Jump };

  struct Epilogue {
    Label start;
    Piece piece;
  };

  void leave(Piece piece) {
    epilogues_.push_back({code_.here(), piece});
    code_.splice(piece);
  }

  Assembler& code_;
  std::vector<Epilogue> epilogues_;
};

}  // namespace tierup::first_tier::x86

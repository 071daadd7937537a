#include "first_tier/arm64/frame.h"

#include <ranges>
#include <utility>
#include <vector>

#include "first_tier/eh_frame.h"

namespace tierup::first_tier::arm64 {
namespace {

/// The stack pointer is always a multiple of it.
constexpr uint32_t kUnit = 16;

/// What one instruction pushes: registers, or else only room.
struct Part {
  uint32_t bytes = kUnit;
  std::optional<Register> first;
  std::optional<Register> second;
};

std::vector<Part> partsOf(RegisterSet pushed, uint32_t bytes) {
  std::vector<Part> parts;
  for (Register name = x0; name <= d31; ++name) {
    if ((pushed & setOf(name)) == 0) {
      continue;
    }
    if (!parts.empty() && !parts.back().second && isFloat(*parts.back().first) == isFloat(name)) {
      parts.back().second = name;
    } else {
      parts.push_back({.first = name});
    }
  }
  bytes = (bytes + kUnit - 1) / kUnit * kUnit;
  for (const uint32_t room : {bytes & ~0xfffU, bytes & 0xfffU}) {
    if (room != 0) {
      parts.push_back({.bytes = room});
    }
  }
  return parts;
}

/// Gives the frame's size.
uint32_t emitPrologue(const std::vector<Part>& parts, Assembler& code,
                      std::vector<FrameStep>& steps) {
  uint32_t depth = 0;
  for (const auto& [bytes, first, second] : parts) {
    first ? code.push(*first, second) : code.addToPointer(sp, sp, -static_cast<int32_t>(bytes));
    std::string rules = rule::depth(depth += bytes);
    rules += first ? rule::saved(dwarfNumberOf(*first), depth) : "";
    rules += second ? rule::saved(dwarfNumberOf(*second), depth - (kUnit / 2)) : "";
    steps.push_back({code.size(), std::move(rules)});
  }
  return depth;
}

/// A signal's frame may overwrite what was popped, so each register is said to be restored.
void emitEpilogue(const std::vector<Part>& parts, uint32_t depth, bool returns, Assembler& code,
                  std::vector<FrameStep>& steps) {
  steps.push_back({code.size(), rule::kRememberState});
  for (const auto& [bytes, first, second] : std::views::reverse(parts)) {
    first ? code.pop(*first, second) : code.addToPointer(sp, sp, static_cast<int32_t>(bytes));
    std::string rules = rule::depth(depth -= bytes);
    rules += first ? rule::restored(dwarfNumberOf(*first)) : "";
    rules += second ? rule::restored(dwarfNumberOf(*second)) : "";
    steps.push_back({code.size(), std::move(rules)});
  }
  returns ? code.ret() : code.jump(kCallTarget);
  steps.push_back({code.size(), rule::kRestoreState});
}

}  // namespace

void Frame::leaveAndJump() {
  if (!jumping_) {
    jumping_ = code_.newLabel();
  }
  code_.jump(*jumping_);
}

lir::Image Frame::finish(std::string data, RegisterSet pushed, uint32_t bytes) {
  const std::vector<Part> parts = partsOf(pushed | setOf(x30), bytes);
  lir::Image image{.bytes = std::move(data)};
  image.entry = static_cast<uint32_t>(image.bytes.size());

  std::vector<FrameStep> steps;
  Assembler prologue;
  image.frameSize = emitPrologue(parts, prologue, steps);
  const size_t prologueSteps = steps.size();
  code_.place(returning_);
  emitEpilogue(parts, image.frameSize, true, code_, steps);
  if (jumping_) {
    code_.place(*jumping_);
    emitEpilogue(parts, image.frameSize, false, code_, steps);
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    steps[i].offset += image.entry + (i < prologueSteps ? 0 : prologue.size());
  }

  prologue.finish(image.bytes);
  code_.finish(image.bytes);
  appendEhFrame(Processor::Arm64, steps, image);
  return image;
}

}  // namespace tierup::first_tier::arm64

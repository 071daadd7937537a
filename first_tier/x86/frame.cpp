#include "first_tier/x86/frame.h"

#include <array>
#include <utility>

#include "first_tier/eh_frame.h"

namespace tierup::first_tier::x86 {
namespace {

constexpr uint32_t kWord = 8;

/// Code, and how it changes the frame.
class Sequence {
 public:
  Assembler code;
  /// Their offsets are in this code.
  std::vector<FrameStep> steps;

  void note(std::string rules) {
    steps.push_back({static_cast<uint32_t>(code.bytes().size()), std::move(rules)});
  }
};

Sequence prologue(const std::vector<Register>& pushed, uint32_t bytes) {
  Sequence result;
  uint32_t depth = kWord;
  for (const Register name : pushed) {
    result.code.push(name);
    depth += kWord;
    result.note(rule::depth(depth) + rule::saved(dwarfNumberOf(name), depth));
  }
  if (bytes != 0) {
    result.code.aluImmediate(Alu::Sub, kWord, rsp, static_cast<int32_t>(bytes));
    result.note(rule::depth(depth + bytes));
  }
  return result;
}

Sequence epilogue(const std::vector<Register>& pushed, uint32_t bytes, bool returns) {
  Sequence result;
  auto depth = static_cast<uint32_t>((pushed.size() + 1) * kWord);
  result.note(rule::kRememberState);
  if (bytes != 0) {
    result.code.aluImmediate(Alu::Add, kWord, rsp, static_cast<int32_t>(bytes));
    result.note(rule::depth(depth));
  }
  for (size_t i = pushed.size(); i-- > 0;) {
    result.code.pop(pushed[i]);
    result.note(rule::depth(depth -= kWord));
  }
  returns ? result.code.ret() : result.code.jump(kCallTarget);
  result.note(rule::kRestoreState);
  return result;
}

}  // namespace

lir::Image Frame::finish(std::string data, RegisterSet pushedSet, uint32_t bytes) {
  std::vector<Register> pushed;
  for (Register name = rax; name <= r15; ++name) {
    if ((pushedSet & setOf(name)) != 0) {
      pushed.push_back(name);
    }
  }
  // With the return address, a multiple of 16.
  bytes += (bytes / kWord + pushed.size()) % 2 == 0 ? kWord : 0;
  const std::array sequences{prologue(pushed, bytes), epilogue(pushed, bytes, true),
                             epilogue(pushed, bytes, false)};

  lir::Image image{.bytes = std::move(data),
                   .frameSize = bytes + static_cast<uint32_t>(pushed.size() * kWord)};
  image.entry = static_cast<uint32_t>(image.bytes.size());
  code_.finish(std::array{sequences[Prologue].code, sequences[Return].code, sequences[Jump].code},
               image.bytes);

  std::vector<FrameStep> steps;
  const auto describe = [&](uint32_t start, Piece piece) {
    for (const FrameStep& step : sequences[piece].steps) {
      steps.push_back({start + step.offset, step.rules});
    }
  };
  describe(image.entry, Prologue);
  for (const Epilogue& each : epilogues_) {
    describe(code_.offsetOf(each.start), each.piece);
  }
  appendEhFrame(Processor::Amd64, steps, image);
  return image;
}

}  // namespace tierup::first_tier::x86

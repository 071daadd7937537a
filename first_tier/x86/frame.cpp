#include "first_tier/x86/frame.h"

#include <array>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <utility>

namespace tierup::first_tier::x86 {
namespace {

constexpr uint32_t kWord = 8;

/// DWARF's call frame instructions.
constexpr char kAdvance = 0x40;
constexpr char kAdvanceFar = 0x04;
constexpr char kRememberState = 0x0a;
constexpr char kRestoreState = 0x0b;
constexpr char kDefineFrame = 0x0c;
constexpr char kFrameOffset = 0x0e;
constexpr auto kSavedAt = static_cast<char>(0x80);

/// After its length: version 1, "zR", the factors 1 and -8, the return address's column, and
/// addresses as 4-byte distances. At the entry, the return address is on top of the stack.
constexpr std::array<char, 18> kCommonEntry{0,
                                            0,
                                            0,
                                            0,
                                            1,
                                            'z',
                                            'R',
                                            0,
                                            1,
                                            0x78,
                                            blob::kReturnAddress,
                                            1,
                                            0x1b,
                                            kDefineFrame,
                                            blob::kStackPointer,
                                            kWord,
                                            kSavedAt + int{blob::kReturnAddress},
                                            1};

void appendWord(std::string& bytes, size_t word) {
  const auto low = static_cast<uint32_t>(word);
  bytes.append(reinterpret_cast<const char*>(&low), sizeof low);
}

void appendRecord(std::string& bytes, std::string record) {
  record.append((4 - record.size()) % kWord, '\0');
  appendWord(bytes, record.size());
  bytes += record;
}

/// What has changed once the instruction that ends at `offset` in a piece has run.
struct Step {
  uint32_t offset = 0;
  std::string rules;
};

/// Code, and how it changes the frame.
class Sequence {
 public:
  Assembler code;
  std::vector<Step> steps;

  void note(char rule) { steps.push_back({static_cast<uint32_t>(code.bytes().size()), {rule}}); }
  void noteDepth(uint32_t depth) {
    note(kFrameOffset);
    protozero::add_varint_to_buffer(&steps.back().rules, depth);
  }
};

Sequence prologue(const std::vector<Register>& pushed, uint32_t bytes) {
  Sequence result;
  uint32_t depth = kWord;
  for (const Register name : pushed) {
    result.code.push(name);
    result.noteDepth(depth += kWord);
    result.steps.back().rules +=
        {static_cast<char>(kSavedAt + dwarfNumberOf(name)), static_cast<char>(depth / kWord)};
  }
  if (bytes != 0) {
    result.code.aluImmediate(Alu::Sub, kWord, rsp, static_cast<int32_t>(bytes));
    result.noteDepth(depth + bytes);
  }
  return result;
}

Sequence epilogue(const std::vector<Register>& pushed, uint32_t bytes, bool returns) {
  Sequence result;
  auto depth = static_cast<uint32_t>((pushed.size() + 1) * kWord);
  result.note(kRememberState);
  if (bytes != 0) {
    result.code.aluImmediate(Alu::Add, kWord, rsp, static_cast<int32_t>(bytes));
    result.noteDepth(depth);
  }
  for (size_t i = pushed.size(); i-- > 0;) {
    result.code.pop(pushed[i]);
    result.noteDepth(depth -= kWord);
  }
  returns ? result.code.ret() : result.code.jump(kCallTarget);
  result.note(kRestoreState);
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
  const size_t codeSize = image.bytes.size() - image.entry;
  image.bytes.append((0 - image.bytes.size()) % kWord, '\0');

  image.ehFrameOffset = static_cast<uint32_t>(image.bytes.size());
  appendRecord(image.bytes, {kCommonEntry.begin(), kCommonEntry.end()});
  std::string description;
  appendWord(description, image.bytes.size() + 4 - image.ehFrameOffset);
  appendWord(description, image.entry - (image.bytes.size() + 8));
  appendWord(description, codeSize);
  description += '\0';
  uint32_t described = image.entry;
  const auto describe = [&](uint32_t start, Piece piece) {
    for (const Step& step : sequences[piece].steps) {
      const uint32_t distance = start + step.offset - std::exchange(described, start + step.offset);
      if (std::cmp_less(distance, int{kAdvance})) {
        description += static_cast<char>(kAdvance + distance);
      } else {
        appendWord(description += kAdvanceFar, distance);
      }
      description += step.rules;
    }
  };
  describe(image.entry, Prologue);
  for (const Epilogue& each : epilogues_) {
    describe(code_.offsetOf(each.start), each.piece);
  }
  appendRecord(image.bytes, std::move(description));
  appendWord(image.bytes, 0);
  image.ehFrameSize = static_cast<uint32_t>(image.bytes.size()) - image.ehFrameOffset;
  return image;
}

}  // namespace tierup::first_tier::x86

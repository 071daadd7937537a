#include "first_tier/eh_frame.h"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <utility>

namespace tierup::first_tier {
namespace {

constexpr uint32_t kWord = 8;

constexpr char kAdvanceFar = 0x04;
constexpr char kSavedAtFar = 0x05;
constexpr char kRestoredFar = 0x06;
constexpr char kDefineFrame = 0x0c;
constexpr char kFrameOffset = 0x0e;
// These have a number below kShortLimit in their low bits.
constexpr uint32_t kAdvance = 0x40;
constexpr uint32_t kSavedAt = 0x80;
constexpr uint32_t kShortLimit = 0x40;

std::string withNumber(std::string rules, uint32_t number) {
  protozero::add_varint_to_buffer(&rules, number);
  return rules;
}

void appendWord(std::string& bytes, size_t word) {
  const auto low = static_cast<uint32_t>(word);
  bytes.append(reinterpret_cast<const char*>(&low), sizeof low);
}

void appendRecord(std::string& bytes, std::string record) {
  record.append((4 - record.size()) % kWord, '\0');
  appendWord(bytes, record.size());
  bytes += record;
}

/// After its length: version 1, "zR", the factors 1 and -8, the return address's column, and
/// addresses as 4-byte distances. Then the frame as a call leaves it.
std::string commonEntry(Processor processor) {
  const uint32_t returnAddress = info(processor).returnAddress;
  const std::string entry{0,
                          0,
                          0,
                          0,
                          1,
                          'z',
                          'R',
                          0,
                          1,
                          0x78,
                          static_cast<char>(returnAddress),
                          1,
                          0x1b,
                          kDefineFrame,
                          static_cast<char>(info(processor).stackPointer)};
  return processor == Processor::Amd64
             ? withNumber(entry, kWord) + rule::saved(returnAddress, kWord)
             : withNumber(entry, 0);
}

}  // namespace

std::string rule::depth(uint32_t bytes) { return withNumber({kFrameOffset}, bytes); }

std::string rule::saved(uint32_t name, uint32_t depth) {
  return withNumber(name < kShortLimit ? std::string{static_cast<char>(kSavedAt + name)}
                                       : withNumber({kSavedAtFar}, name),
                    depth / kWord);
}

std::string rule::restored(uint32_t name) { return withNumber({kRestoredFar}, name); }

void appendEhFrame(Processor processor, std::span<const FrameStep> steps, lir::Image& image) {
  const size_t codeSize = image.bytes.size() - image.entry;
  image.bytes.append((0 - image.bytes.size()) % kWord, '\0');

  image.ehFrameOffset = static_cast<uint32_t>(image.bytes.size());
  appendRecord(image.bytes, commonEntry(processor));
  std::string description;
  appendWord(description, image.bytes.size() + 4 - image.ehFrameOffset);
  appendWord(description, image.entry - (image.bytes.size() + 8));
  appendWord(description, codeSize);
  description += '\0';
  uint32_t described = image.entry;
  for (const FrameStep& step : steps) {
    const uint32_t distance = step.offset - std::exchange(described, step.offset);
    if (distance < kShortLimit) {
      description += static_cast<char>(kAdvance + distance);
    } else {
      appendWord(description += kAdvanceFar, distance);
    }
    description += step.rules;
  }
  appendRecord(image.bytes, std::move(description));
  appendWord(image.bytes, 0);
  image.ehFrameSize = static_cast<uint32_t>(image.bytes.size()) - image.ehFrameOffset;
}

}  // namespace tierup::first_tier

// How a VM stores its values, shared by the SDK and the compiler. tierup.proto documents the
// fields.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <variant>
#include <vector>

namespace tierup {

/// A VM value, apart from any layout.
struct TaggedValue {
  uint64_t payload = 0;
  uint8_t tag = 0;
};

inline uint64_t readWord(const std::byte* from) {
  uint64_t word = 0;
  std::memcpy(&word, from, sizeof word);
  return word;
}

inline void writeWord(std::byte* to, uint64_t word) { std::memcpy(to, &word, sizeof word); }

struct TaggedSlot {
  uint32_t size = 0;
  uint32_t payloadOffset = 0;
  uint32_t tagOffset = 0;

  [[nodiscard]] TaggedValue read(const std::byte* from) const {
    return {readWord(from + payloadOffset), static_cast<uint8_t>(from[tagOffset])};
  }
  void write(std::byte* to, TaggedValue value) const {
    writeWord(to + payloadOffset, value.payload);
    to[tagOffset] = std::byte{value.tag};
  }
};

struct PointerSlot {
  uint32_t tagMask = 0;
  uint32_t immortalOffset = 0;
  uint32_t immortalMask = 0;
  /// The tag of the type that `immortalMask` applies to.
  uint32_t countedTag = 0;

  [[nodiscard]] TaggedValue read(const std::byte* from) const {
    const uint64_t word = readWord(from);
    return {word & ~uint64_t{tagMask}, static_cast<uint8_t>(word & tagMask)};
  }
  void write(std::byte* to, TaggedValue value) const {
    if (immortalMask != 0 && value.tag == countedTag) {
      value.tag |= reinterpret_cast<const uint8_t*>(value.payload)[immortalOffset] & immortalMask;
    }
    writeWord(to, value.payload | value.tag);
  }
};

struct NanPattern {
  uint64_t bits = 0;
  /// At most NanBox::kMostPayloadBits.
  uint32_t payloadBits = 0;
  bool isSigned = false;
  /// That of the leaf type.
  uint8_t tag = 0;

  [[nodiscard]] uint64_t payloadMask() const { return (uint64_t{1} << payloadBits) - 1; }
  /// 0 unless the payload is signed.
  [[nodiscard]] uint64_t signBit() const { return isSigned ? (payloadMask() + 1) / 2 : 0; }
  [[nodiscard]] bool matches(uint64_t word) const { return (word & ~payloadMask()) == bits; }
};

struct NanBox {
  static constexpr uint64_t kPlainNan = 0x7ff8'0000'0000'0000;
  static constexpr uint32_t kMostPayloadBits = 51;

  uint64_t boxMask = 0;
  /// By leaf type.
  std::vector<NanPattern> patterns;
  uint8_t floatTag = 0;

  [[nodiscard]] bool isDouble(uint64_t word) const { return (word & boxMask) != boxMask; }

  [[nodiscard]] TaggedValue read(const std::byte* from) const {
    const uint64_t word = readWord(from);
    for (const NanPattern& pattern : patterns) {
      if (!isDouble(word) && pattern.matches(word)) {
        const uint64_t sign = pattern.signBit();
        return {((word & pattern.payloadMask()) ^ sign) - sign, pattern.tag};
      }
    }
    return {word, floatTag};
  }
  void write(std::byte* to, TaggedValue value) const {
    uint64_t word = isDouble(value.payload) ? value.payload : kPlainNan;
    for (const NanPattern& pattern : patterns) {
      if (value.tag != floatTag && value.tag == pattern.tag) {
        word = pattern.bits | (value.payload & pattern.payloadMask());
      }
    }
    writeWord(to, word);
  }
};

using ValueLayout = std::variant<TaggedSlot, PointerSlot, NanBox>;

/// The distance between stack slots, in bytes.
inline uint32_t slotSize(const ValueLayout& layout) {
  const auto* tagged = std::get_if<TaggedSlot>(&layout);
  return tagged != nullptr ? tagged->size : sizeof(uint64_t);
}

inline TaggedValue readValue(const ValueLayout& layout, const std::byte* from) {
  return std::visit([&](const auto& kind) { return kind.read(from); }, layout);
}

/// The payload is 0 if the type has none.
inline void writeValue(const ValueLayout& layout, std::byte* to, TaggedValue value) {
  std::visit([&](const auto& kind) { kind.write(to, value); }, layout);
}

}  // namespace tierup

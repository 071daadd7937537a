#include "regions/validate/layout.h"

#include <algorithm>
#include <cstddef>

#include "regions/limits.h"
#include "regions/validate/errors.h"

namespace tierup {
namespace {

constexpr uint32_t kPayloadBytes = 8;
constexpr uint64_t kExponentBits = 0x7ff0'0000'0000'0000;
constexpr uint64_t kSignBit = uint64_t{1} << 63U;

void checkTaggedSlot(const TaggedSlot& slot) {
  requireAtMost("size", slot.size, limits::kSlotBytes);
  require(uint64_t{slot.payloadOffset} + kPayloadBytes <= slot.size,
          "payload_offset: the payload does not fit in the slot");
  require(slot.tagOffset < slot.size, "tag_offset: the tag does not fit in the slot");
  require(slot.tagOffset - slot.payloadOffset >= kPayloadBytes,
          "tag_offset: the tag overlaps the payload");
}

void checkPointerSlot(const Vm& vm, PointerSlot& slot) {
  require(slot.tagMask <= UINT8_MAX, "tag_mask: it does not fit in a byte");
  for (const LeafType& type : vm.types) {
    require((type.tag & ~uint64_t{slot.tagMask}) == 0,
            "tag_mask: it lacks a bit of the tag of `{}`", type.name);
    require(type.payload != Rep::Float, "tag_mask: `{}` is REP_FLOAT, and has no bits to spare",
            type.name);
  }
  require(vm.boxes().empty() || (slot.tagMask & kUnmade) == 0,
          "tag_mask: it overlaps the pointer of a box that is not made yet");
  if (slot.immortalMask == 0) {
    return;
  }
  require(vm.referenceCounts.has_value(), "immortal_mask: the VM does not count references");
  requireAtMost("immortal_offset", slot.immortalOffset, INT32_MAX);
  slot.countedTag = static_cast<uint32_t>(vm.types[vm.referenceCounts->type].tag);
  const auto marked =
      std::ranges::find(vm.types, slot.countedTag | slot.immortalMask, &LeafType::tag);
  require(marked != vm.types.end() && marked->payload == Rep::Int && !marked->isReference,
          "immortal_mask: with the counted type's tag, it must be that of another REP_INT type");
}

void checkPattern(const NanBox& box, const LeafType& type, size_t position) {
  const NanPattern& pattern = box.patterns[position];
  if (type.payload == Rep::Float) {
    require(pattern.bits == 0 && pattern.payloadBits == 0, "bits: a double's pattern is empty");
    return;
  }
  require(pattern.payloadBits <= NanBox::kMostPayloadBits, "payload_bits: a NaN has room for {}",
          NanBox::kMostPayloadBits);
  require((pattern.payloadBits == 0) == (type.payload == Rep::None),
          "payload_bits: it must be 0 for a type with no payload, and for no other");
  require(!box.isDouble(pattern.bits), "bits: it lacks a bit of box_mask");
  require((pattern.bits & pattern.payloadMask()) == 0, "bits: it overlaps the payload");
  for (size_t other = 0; other < position; ++other) {
    const NanPattern& earlier = box.patterns[other];
    require(!earlier.matches(pattern.bits) && !pattern.matches(earlier.bits),
            "bits: a word could also match pattern {}", other);
  }
}

void checkNanBox(const Vm& vm, NanBox& box) {
  require((box.boxMask & kExponentBits) == kExponentBits,
          "box_mask: it lacks a bit of the exponent");
  require(box.isDouble(NanBox::kPlainNan | kSignBit),
          "box_mask: the CPU's own NaN has all its bits");
  require(std::ranges::count(vm.types, Rep::Float, &LeafType::payload) == 1,
          "patterns: exactly one leaf type must be REP_FLOAT");
  require(box.patterns.size() == vm.types.size(), "patterns: there are {}, for {} leaf types",
          box.patterns.size(), vm.types.size());
  withinEach("patterns", box.patterns, [&](NanPattern& pattern, size_t position) {
    const LeafType& type = vm.types[position];
    checkPattern(box, type, position);
    require(vm.boxes().empty() || type.payload != Rep::Int || pattern.isSigned,
            "is_signed: the payload must hold the pointer of a box that is not made yet");
    pattern.tag = static_cast<uint8_t>(type.tag);
    box.floatTag = type.payload == Rep::Float ? pattern.tag : box.floatTag;
  });
}

}  // namespace

void validateLayout(Vm& vm) {
  if (auto* pointer = std::get_if<PointerSlot>(&vm.layout)) {
    within("pointer_slot", [&] { checkPointerSlot(vm, *pointer); });
  } else if (auto* box = std::get_if<NanBox>(&vm.layout)) {
    within("nan_box", [&] { checkNanBox(vm, *box); });
  } else {
    within("tagged_slot", [&] { checkTaggedSlot(std::get<TaggedSlot>(vm.layout)); });
  }
}

}  // namespace tierup

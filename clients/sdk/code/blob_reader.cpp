#include "clients/sdk/code/blob_reader.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <stdexcept>
#include <string>

namespace tierup::sdk {
namespace {

using blob::Place;
using blob::Source;
using protozero::pbf_reader;

void require(bool holds, const char* problem) {
  if (!holds) {
    throw std::runtime_error(std::string("bad blob: ") + problem);
  }
}

// Decoding. The case labels are the field numbers of blob.proto.

uint64_t varint(pbf_reader& field) {
  require(field.wire_type() == protozero::pbf_wire_type::varint, "a field is not an integer");
  return field.get_uint64();
}

uint32_t narrow(uint64_t value) {
  require(value <= UINT32_MAX, "a field exceeds 32 bits");
  return static_cast<uint32_t>(value);
}

uint32_t number(pbf_reader& field) { return narrow(varint(field)); }

int64_t signedNumber(pbf_reader& field) { return protozero::decode_zigzag64(varint(field)); }

template <typename Enum>
Enum enumerator(pbf_reader& field, Enum last, const char* problem) {
  const uint64_t value = varint(field);
  require(value <= static_cast<uint64_t>(last), problem);
  return static_cast<Enum>(value);
}

pbf_reader& delimited(pbf_reader& field) {
  require(field.wire_type() == protozero::pbf_wire_type::length_delimited, "a field has no length");
  return field;
}

Import decodeImport(pbf_reader message) {
  Import import;
  while (message.next()) {
    switch (message.tag()) {
      case 1:
        import.kind = enumerator(message, Import::Kind::Runtime, "imports.kind is unknown");
        break;
      case 2:
        import.number = number(message);
        break;
      case 3:
        import.offset = number(message);
        break;
      default:
        message.skip();
    }
  }
  return import;
}

ExitFrame decodeFrame(pbf_reader message) {
  ExitFrame frame;
  while (message.next()) {
    switch (message.tag()) {
      case 1:
        frame.function = number(message);
        break;
      case 2:
        frame.offset = number(message);
        break;
      case 3:
        frame.base = number(message);
        break;
      case 4:
        frame.word = signedNumber(message);
        break;
      default:
        message.skip();
    }
  }
  return frame;
}

template <typename Item>
std::vector<Item> emptied(std::vector<Item>& items) {
  items.clear();
  return std::move(items);
}

ExitStep decodeStep(pbf_reader message, std::vector<Place>& operands) {
  const size_t first = operands.size();
  ExitStep step;
  while (message.next()) {
    switch (message.tag()) {
      case 1:
        step.action =
            enumerator(message, ExitStep::Action::MakeBox, "exits.steps.action is unknown");
        break;
      case 2:
        step.number = number(message);
        break;
      case 3:
        for (const uint64_t operand : delimited(message).get_packed_uint64()) {
          operands.push_back(Place{narrow(operand)});
        }
        break;
      case 4:
        step.offset = signedNumber(message);
        break;
      default:
        message.skip();
    }
  }
  step.operands = std::span(operands).subspan(first);
  return step;
}

void decodeSlots(pbf_reader& field, std::vector<ExitSlot>& slots) {
  const auto numbers = delimited(field).get_packed_uint64();
  auto next = numbers.begin();
  const auto take = [&] {
    require(next != numbers.end(), "exits.slots is not a list of triples");
    return narrow(*next++);
  };
  while (next != numbers.end()) {
    slots.push_back({take(), Place{take()}, Place{take()}});
  }
}

void decodeCopies(pbf_reader& field, std::vector<ExitCopy>& copies) {
  const auto numbers = delimited(field).get_packed_uint64();
  for (auto next = numbers.begin(); next != numbers.end();) {
    const uint32_t to = narrow(*next++);
    require(next != numbers.end(), "exits.copies is not a list of pairs");
    copies.push_back({to, narrow(*next++)});
  }
}

std::vector<uint64_t> packedNumbers(pbf_reader& field) {
  const auto numbers = delimited(field).get_packed_uint64();
  return {numbers.begin(), numbers.end()};
}

PointerSlot decodePointerSlot(const std::vector<uint64_t>& words) {
  require(words.size() == 4, "pointer_slot is not four numbers");
  return {narrow(words[0]), narrow(words[1]), narrow(words[2]), narrow(words[3])};
}

NanBox decodeNanBox(const std::vector<uint64_t>& words) {
  require(words.size() % 4 == 2, "nan_box has part of a pattern");
  NanBox box{.boxMask = words[0], .floatTag = static_cast<uint8_t>(words[1])};
  for (size_t i = 2; i < words.size(); i += 4) {
    require(words[i + 1] <= NanBox::kMostPayloadBits, "nan_box has too wide a payload");
    box.patterns.push_back(
        {words[i], narrow(words[i + 1]), words[i + 2] != 0, static_cast<uint8_t>(words[i + 3])});
  }
  return box;
}

/// It leaves the exits' records to the checker.
DecodedBlob decodeBlob(pbf_reader message, std::vector<std::string_view>& exits) {
  DecodedBlob blob;
  TaggedSlot tagged;
  std::optional<ValueLayout> words;
  while (message.next()) {
    switch (message.tag()) {
      case 1:
        blob.version = number(message);
        break;
      case 2:
        blob.entry = number(message);
        break;
      case 3:
        blob.imports.push_back(decodeImport(delimited(message).get_message()));
        break;
      case 4: {
        const protozero::data_view record = delimited(message).get_view();
        exits.emplace_back(record.data(), record.size());
        break;
      }
      case 5:
        for (const uint64_t constant : delimited(message).get_packed_uint64()) {
          blob.constants.push_back(constant);
        }
        break;
      case 6:
        blob.nativeFrameSize = number(message);
        break;
      case 7:
        tagged.size = number(message);
        break;
      case 8:
        tagged.payloadOffset = number(message);
        break;
      case 9:
        tagged.tagOffset = number(message);
        break;
      case 10:
        blob.layout.missingTag = number(message);
        break;
      case 11:
        blob.ehFrameOffset = number(message);
        break;
      case 12:
        blob.ehFrameSize = number(message);
        break;
      case 20:
        words = decodePointerSlot(packedNumbers(message));
        break;
      case 21:
        words = decodeNanBox(packedNumbers(message));
        break;
      case 22:
        blob.layout.slotsInFrame = number(message);
        break;
      case 23:
        blob.processor = enumerator(message, Processor::Arm64, "processor is unknown");
        break;
      case 15: {
        const protozero::data_view code = delimited(message).get_view();
        blob.code = {code.data(), code.size()};
        break;
      }
      default:
        message.skip();
    }
  }
  blob.layout.values = words.value_or(tagged);
  return blob;
}

/// A record of .eh_frame starts with the length of the rest.
uint64_t endOfRecord(std::string_view code, uint64_t start) {
  uint32_t length = 0;
  require(start + sizeof(length) <= code.size(), "eh_frame_offset has a record outside the code");
  std::memcpy(&length, &code[start], sizeof(length));
  return start + sizeof(length) + length;
}

class Checker {
 public:
  Checker(const DecodedBlob& blob, const Bindings& bindings) : blob_(blob), bindings_(bindings) {}

  /// Adds each exit to the table, which has it decoded only then.
  void run(std::span<const std::string_view> records, ExitTable& exits) const {
    require(blob_.version == blob::kVersion, "version is not supported");
    require(blob_.processor == kThisProcessor, "processor is not this one");
    require(!blob_.code.empty(), "code is missing");
    require(blob_.entry < blob_.code.size(), "entry is outside the code");
    require(blob_.layout.missingTag <= UINT8_MAX, "missing_tag exceeds a byte");
    if (const auto* tagged = std::get_if<TaggedSlot>(&blob_.layout.values)) {
      checkLayout(*tagged);
    }

    uint64_t importsEnd = 0;
    for (const Import& import : blob_.imports) {
      require(import.offset % sizeof(uint64_t) == 0, "imports.offset is not aligned");
      require(import.offset >= importsEnd, "imports.offset does not ascend");
      importsEnd = import.offset + sizeof(uint64_t);
      require(importsEnd <= blob_.code.size(), "imports.offset is outside the code");
      checkImport(import);
    }

    uint32_t previous = blob_.entry;
    exits.reserve(records.size(), std::transform_reduce(records.begin(), records.end(), size_t{0},
                                                        std::plus(), std::ranges::size));
    for (const std::string_view record : records) {
      const ExitSite& exit = exits.add(record);
      require(exit.returnOffset > previous, "exits.return_offset does not ascend");
      require(exit.returnOffset < blob_.code.size(), "exits.return_offset is outside the code");
      previous = exit.returnOffset;
      checkExit(exit);
    }
    checkEhFrame();
  }

 private:
  void checkEhFrame() const {
    const uint64_t end = uint64_t{blob_.ehFrameOffset} + blob_.ehFrameSize;
    require(blob_.ehFrameSize > 0 && end <= blob_.code.size(), "eh_frame_size is outside the code");
    require(blob_.ehFrameOffset > blob_.entry, "eh_frame_offset is not after the entry");
    require(endOfRecord(blob_.code, endOfRecord(blob_.code, blob_.ehFrameOffset)) <= end,
            "eh_frame_size does not cover a CIE and an FDE");
  }

  static void checkLayout(const TaggedSlot& layout) {
    const uint64_t payloadEnd = layout.payloadOffset + sizeof(uint64_t);
    require(payloadEnd <= layout.size, "payload_offset is outside the slot");
    require(layout.tagOffset < layout.size, "tag_offset is outside the slot");
    require(layout.tagOffset < layout.payloadOffset || layout.tagOffset >= payloadEnd,
            "tag_offset is inside the payload");
  }

  [[nodiscard]] bool isBound(uint32_t helper) const {
    return helper < bindings_.helpers.size() && bindings_.helpers[helper] != nullptr;
  }

  void checkImport(const Import& import) const {
    switch (import.kind) {
      case Import::Kind::Symbol:
        require(import.number < bindings_.symbols.size(), "imports.number is an unbound symbol");
        break;
      case Import::Kind::Helper:
        require(isBound(import.number), "imports.number is a helper with no C address");
        break;
      case Import::Kind::Runtime:
        require(import.number <= static_cast<uint32_t>(Runtime::Counter),
                "imports.number is an unknown runtime address");
        break;
    }
  }

  void checkExit(const ExitSite& exit) const {
    require(!exit.frames.empty(), "exits.frames is empty");
    for (const ExitFrame& frame : exit.frames) {
      require(frame.function < bindings_.functionCount, "exits.frames.function is unbound");
    }
    checkPlace(exit.context, {});
    checkPlace(exit.frame, {});
    for (size_t i = 0; i < exit.steps.size(); ++i) {
      checkStep(exit.steps[i], std::span(exit.steps).first(i));
    }
    for (const ExitSlot& slot : exit.slots) {
      require(uint64_t{slot.slot} * slotSize(blob_.layout.values) <= INT32_MAX,
              "exits.slots has a slot beyond 2 GiB");
      require(
          slot.slot != blob::kClosureSlots && slot.slot < blob::kClosureSlots + exit.frames.size(),
          "exits.slots has the closure of no inlined frame");
      checkPlace(slot.payload, exit.steps);
      checkPlace(slot.tag, exit.steps);
    }
    for (const ExitCopy& copy : exit.copies) {
      require(std::max(copy.to, copy.from) < blob::kClosureSlots,
              "exits.copies has a slot that is none of the VM's");
      require(uint64_t{std::max(copy.to, copy.from)} * slotSize(blob_.layout.values) <= INT32_MAX,
              "exits.copies has a slot beyond 2 GiB");
    }
  }

  void checkStep(const ExitStep& step, std::span<const ExitStep> earlier) const {
    for (const Place operand : step.operands) {
      checkPlace(operand, earlier);
    }
    switch (step.action) {
      case ExitStep::Action::Call:
      case ExitStep::Action::MakeBox:
        require(isBound(step.number), "exits.steps.number is a helper with no C address");
        require(step.operands.size() <= blob::kMaxCallOperands,
                "exits.steps.operands has too many for a call");
        break;
      case ExitStep::Action::Retain:
        require(isBound(step.number), "exits.steps.number is a helper with no C address");
        require(step.operands.size() == 2, "exits.steps.operands is not a value");
        break;
      case ExitStep::Action::Store:
        require(std::has_single_bit(step.number) && step.number <= sizeof(uint64_t),
                "exits.steps.number is not the size of a store");
        require(step.operands.size() == 2, "exits.steps.operands is not an address and a word");
        break;
      case ExitStep::Action::StoreValue:
        require(step.operands.size() == 3, "exits.steps.operands is not an address and a value");
        break;
    }
  }

  void checkPlace(Place place, std::span<const ExitStep> steps) const {
    const uint32_t number = blob::numberOf(place);
    switch (blob::sourceOf(place)) {
      case Source::None:
        return require(number == 0, "exits has a numbered place with no source");
      case Source::Register:
        return require(info(kThisProcessor).holdsValues(number), "exits names an unknown register");
      case Source::Stack:
        return require(number < blob_.nativeFrameSize, "exits reads outside the native frame");
      case Source::Constant:
        return require(number < blob_.constants.size(), "exits names an unknown constant");
      case Source::Symbol:
        return require(number < bindings_.symbols.size(), "exits names an unbound symbol");
      case Source::Step:
        return require(number < steps.size() && steps[number].hasResult(),
                       "exits names a step that is not an earlier call");
      case Source::Helper:
        return require(isBound(number), "exits names a helper with no C address");
    }
    require(false, "exits has a place with an unknown source");
  }

  const DecodedBlob& blob_;
  const Bindings& bindings_;
};

}  // namespace

void decodeExit(std::string_view record, ExitSite& exit) {
  exit = {.frames = emptied(exit.frames),
          .steps = emptied(exit.steps),
          .slots = emptied(exit.slots),
          .copies = emptied(exit.copies),
          .operands = emptied(exit.operands)};
  pbf_reader message(record.data(), record.size());
  while (message.next()) {
    switch (message.tag()) {
      case 1:
        exit.returnOffset = number(message);
        break;
      case 2:
        exit.kind = enumerator(message, ExitKind::Hot, "exits.kind is unknown");
        break;
      case 3:
        exit.frames.push_back(decodeFrame(delimited(message).get_message()));
        break;
      case 4:
        exit.context = Place{number(message)};
        break;
      case 5:
        exit.frame = Place{number(message)};
        break;
      case 6:
        // Each operand takes a byte of the record, so the steps' spans stay good.
        exit.operands.reserve(record.size());
        exit.steps.push_back(decodeStep(delimited(message).get_message(), exit.operands));
        break;
      case 7:
        decodeSlots(message, exit.slots);
        break;
      case 8:
        decodeCopies(message, exit.copies);
        break;
      default:
        message.skip();
    }
  }
}

uint32_t descriptionOffset(const DecodedBlob& blob) {
  return static_cast<uint32_t>(endOfRecord(blob.code, blob.ehFrameOffset));
}

DecodedBlob readBlob(std::string_view bytes, const Bindings& bindings) {
  try {
    std::vector<std::string_view> exits;
    DecodedBlob blob = decodeBlob(pbf_reader(bytes.data(), bytes.size()), exits);
    Checker(blob, bindings).run(exits, blob.exits);
    return blob;
  } catch (const protozero::exception& error) {
    throw std::runtime_error(std::string("bad blob: not a whole message: ") + error.what());
  }
}

}  // namespace tierup::sdk

#include "lir/blob_writer.h"

#include <array>
#include <stdexcept>
#include <utility>

namespace tierup::lir {
namespace {

using blob::Place;
using blob::Source;
using wire::Blob;

/// Unused by blob.proto.
constexpr auto kExitValue = static_cast<Source>(blob::kSourceCount - 1);

template <typename Change>
void changePlaces(Blob::Exit& exit, Change change) {
  exit.set_context(change(exit.context()));
  exit.set_frame(change(exit.frame()));
  for (Blob::Step& step : *exit.mutable_steps()) {
    for (uint32_t& operand : *step.mutable_operands()) {
      operand = change(operand);
    }
  }
  for (int i = 0; i < exit.slots_size(); ++i) {
    if (const bool isSlotNumber = i % 3 == 0; !isSlotNumber) {
      exit.set_slots(i, change(exit.slots(i)));
    }
  }
}

void describe(const TaggedSlot& slot, Blob& blob) {
  blob.set_slot_size(slot.size);
  blob.set_payload_offset(slot.payloadOffset);
  blob.set_tag_offset(slot.tagOffset);
}

void describe(const PointerSlot& slot, Blob& blob) {
  const std::array words{slot.tagMask, slot.immortalOffset, slot.immortalMask, slot.countedTag};
  blob.mutable_pointer_slot()->Add(words.begin(), words.end());
}

void describe(const NanBox& box, Blob& blob) {
  blob.add_nan_box(box.boxMask);
  blob.add_nan_box(box.floatTag);
  for (const NanPattern& pattern : box.patterns) {
    const auto words = std::to_array<uint64_t>(
        {pattern.bits, pattern.payloadBits, pattern.isSigned ? 1U : 0U, pattern.tag});
    blob.mutable_nan_box()->Add(words.begin(), words.end());
  }
}

}  // namespace

Processor requireProcessor(const Vm& vm) {
  if (const std::optional<Processor> processor = processorOf(vm.triple)) {
    return *processor;
  }
  throw std::runtime_error("unsupported target '" + vm.triple + "': the targets are " +
                           std::string(kSupportedTargets));
}

std::string_view exitThunk(Processor processor) {
  using namespace std::string_view_literals;
  if (processor == Processor::Amd64) {
    return "\xff\x35\x0a\0\0\0"  // push self(%rip)
           "\xff\x25\x0c\0\0\0"  // jmp *exit_routine(%rip)
           "\xcc\xcc\xcc\xcc"sv;
  }
  return "\xf0\x47\xbf\xa9"     // stp x16, x17, [sp, #-16]!
         "\x70\x00\x00\x58"     // ldr x16, self
         "\x91\x00\x00\x58"     // ldr x17, exit_routine
         "\x20\x02\x1f\xd6"sv;  // br x17
}

BlobWriter::BlobWriter(const hir::Graph& graph) {
  const Vm& vm = *graph.vm;
  blob_.set_version(blob::kVersion);
  blob_.set_processor(static_cast<Blob::Processor>(requireProcessor(vm)));
  std::visit([&](const auto& layout) { describe(layout, blob_); }, vm.layout);
  blob_.set_slots_in_frame(hir::slotsInFrame(vm, graph.functions));
  blob_.set_missing_tag(static_cast<uint32_t>(vm.types[vm.missingType].tag));
}

Place BlobWriter::constant(uint64_t word) {
  const auto [entry, isNew] = constantNumbers_.try_emplace(word, blob_.constants_size());
  if (isNew) {
    blob_.add_constants(word);
  }
  return blob::place(Source::Constant, entry->second);
}

Place BlobWriter::exitValue(uint32_t position) { return blob::place(kExitValue, position); }

Blob::Exit& BlobWriter::addExit() {
  return *exits_.emplace_back(google::protobuf::Arena::CreateMessage<Blob::Exit>(&arena_));
}

void BlobWriter::placeExit(uint32_t exit, uint32_t returnOffset, std::span<const Place> values) {
  Blob::Exit& record = *blob_.add_exits();
  record = *exits_.at(exit);
  record.set_return_offset(returnOffset);
  changePlaces(record, [&](uint32_t bits) {
    return blob::sourceOf(Place{bits}) == kExitValue
               ? static_cast<uint32_t>(values[blob::numberOf(Place{bits})])
               : bits;
  });
}

void BlobWriter::addImport(Blob::Import::Kind kind, uint32_t number, uint32_t offset) {
  Blob::Import& record = *blob_.add_imports();
  record.set_kind(kind);
  record.set_number(number);
  record.set_offset(offset);
}

std::string BlobWriter::finish(Image image) {
  blob_.set_code(std::move(image.bytes));
  blob_.set_entry(image.entry);
  blob_.set_eh_frame_offset(image.ehFrameOffset);
  blob_.set_eh_frame_size(image.ehFrameSize);
  blob_.set_native_frame_size(blob_.exits_size() > 0 ? image.frameSize : 0);
  return blob_.SerializeAsString();
}

}  // namespace tierup::lir

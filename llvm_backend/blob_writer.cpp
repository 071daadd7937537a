#include "llvm_backend/blob_writer.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/StackMapParser.h>

#include <array>
#include <stdexcept>
#include <utility>

namespace tierup::backend {
namespace {

using blob::Place;
using blob::Source;
using wire::Blob;
using StackMap = llvm::StackMapParser<llvm::endianness::little>;

/// Unused by blob.proto.
constexpr auto kStatepointOperand = static_cast<Source>(blob::kSourceCount - 1);
/// A statepoint's record starts with its calling convention, flags and operand count.
constexpr unsigned kStatepointHeader = 3;

constexpr auto kRuntimeNames = std::to_array<std::pair<std::string_view, Blob::Runtime>>({
    {names::kExitRoutine, Blob::RUNTIME_EXIT_ROUTINE},
    {names::kSelf, Blob::RUNTIME_SELF},
    {"floor", Blob::RUNTIME_FLOOR},
    {"ceil", Blob::RUNTIME_CEIL},
    {"memset", Blob::RUNTIME_MEMSET},
    {"memcpy", Blob::RUNTIME_MEMCPY},
    {"memmove", Blob::RUNTIME_MEMMOVE},
});

std::pair<Blob::Import::Kind, uint32_t> identify(llvm::StringRef name) {
  uint32_t number = 0;
  if (name.consume_front(names::kSymbolPrefix) && llvm::to_integer(name, number)) {
    return {Blob::Import::KIND_SYMBOL, number};
  }
  if ((name.consume_front(names::kHelperPrefix) || name.consume_front(names::kExternPrefix)) &&
      llvm::to_integer(name, number)) {
    return {Blob::Import::KIND_HELPER, number};
  }
  for (const auto& [runtimeName, runtime] : kRuntimeNames) {
    if (runtimeName == std::string_view(name)) {
      return {Blob::Import::KIND_RUNTIME, runtime};
    }
  }
  throw std::runtime_error("the code calls '" + name.str() + "', which a blob cannot import");
}

Place locate(const StackMap& map, const StackMap::LocationAccessor& location, BlobWriter& writer) {
  using Kind = StackMap::LocationKind;
  const Kind kind = location.getKind();
  const uint32_t dwarfRegister = location.getDwarfRegNum();
  if (kind == Kind::Register && dwarfRegister < blob::kRegisterCount) {
    return blob::place(Source::Register, dwarfRegister);
  }
  if (kind == Kind::Indirect && dwarfRegister == blob::kStackPointer && location.getOffset() >= 0) {
    return blob::place(Source::Stack, static_cast<uint32_t>(location.getOffset()));
  }
  if (kind == Kind::Constant) {
    return writer.constant(static_cast<int32_t>(location.getSmallConstant()));
  }
  if (kind == Kind::ConstantIndex) {
    return writer.constant(map.getConstant(location.getConstantIndex()).getValue());
  }
  throw std::runtime_error("an exit's value is in a place that a blob cannot describe");
}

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

BlobWriter::BlobWriter(const hir::Graph& graph) {
  const Vm& vm = *graph.vm;
  blob_.set_version(blob::kVersion);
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

Place BlobWriter::statepointOperand(uint32_t position) {
  // A stack map counts a record's locations in 16 bits.
  if (position + kStatepointHeader >= UINT16_MAX) {
    throw std::runtime_error("an exit has more values than a stack map can hold");
  }
  return blob::place(kStatepointOperand, position);
}

uint64_t BlobWriter::addExit(Blob::Exit exit) {
  exits_.push_back(std::move(exit));
  return exits_.size() - 1;
}

std::string BlobWriter::finish(const LinkedCode& code) {
  blob_.set_code(code.image);
  blob_.set_entry(code.entry);
  blob_.set_eh_frame_offset(code.ehFrameOffset);
  blob_.set_eh_frame_size(code.ehFrameSize);
  for (const LinkedCode::Import& import : code.imports) {
    const auto [kind, number] = identify(import.name);
    Blob::Import& record = *blob_.add_imports();
    record.set_kind(kind);
    record.set_number(number);
    record.set_offset(import.offset);
  }
  if (!code.stackMap.empty()) {
    placeExits(code);
  }
  return blob_.SerializeAsString();
}

void BlobWriter::placeExits(const LinkedCode& code) {
  const StackMap map(llvm::arrayRefFromStringRef(code.stackMap));
  blob_.set_native_frame_size(static_cast<uint32_t>(map.getFunction(0).getStackSize()));
  // The records are in the order of the code.
  for (const auto& record : map.records()) {
    Blob::Exit& exit = *blob_.add_exits();
    exit = exits_.at(record.getID());
    exit.set_return_offset(code.entry + record.getInstructionOffset());
    changePlaces(exit, [&](uint32_t bits) {
      if (blob::sourceOf(Place{bits}) != kStatepointOperand) {
        return bits;
      }
      const auto location = record.getLocation(kStatepointHeader + blob::numberOf(Place{bits}));
      return static_cast<uint32_t>(locate(map, location, *this));
    });
  }
}

}  // namespace tierup::backend

#include "clients/sdk/code/loaded_code.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "clients/sdk/code/blob_reader.h"

// The two halves of an exit: exit_routine.S saves the registers, then calls back.
extern "C" {
void tierupExitRoutine();

[[gnu::visibility("hidden")]] int64_t tierupHandleExit(const tierup::sdk::LoadedCode* code,
                                                       const tierup::sdk::MachineState* state) {
  return code->handleExit(*state);
}
}

namespace tierup::sdk {
namespace {

using blob::Place;
using blob::Source;

constexpr const ProcessorInfo& kProcessor = info(kThisProcessor);
static_assert(sizeof(MachineState) == (kThisProcessor == Processor::Amd64 ? 264 : 768),
              "exit_routine.S lays it out");

template <typename T>
uint64_t addressOf(T* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

std::byte* pointerTo(uint64_t address) { return reinterpret_cast<std::byte*>(address); }

uint64_t runtimeAddress(Runtime which, const LoadedCode* self) {
  switch (which) {
    case Runtime::ExitRoutine:
      return addressOf(&tierupExitRoutine);
    case Runtime::Self:
      return addressOf(self);
    case Runtime::Floor:
      return addressOf<double(double)>(&::floor);
    case Runtime::Ceil:
      return addressOf<double(double)>(&::ceil);
    case Runtime::Memset:
      return addressOf(&::memset);
    case Runtime::Memcpy:
      return addressOf(&::memcpy);
    case Runtime::Memmove:
      return addressOf(&::memmove);
    case Runtime::Counter:
      return addressOf(&self->count());
  }
  return 0;
}

uint64_t resolve(const Import& import, const Bindings& bindings, const LoadedCode* self) {
  switch (import.kind) {
    case Import::Kind::Symbol:
      return bindings.symbols[import.number];
    case Import::Kind::Helper:
      return addressOf(bindings.helpers[import.number]);
    case Import::Kind::Runtime:
      return runtimeAddress(static_cast<Runtime>(import.number), self);
  }
  return 0;
}

}  // namespace

LoadedCode::LoadedCode(CodeArena& arena, std::string_view blob, const Bindings& bindings)
    : arena_(arena),
      symbols_(bindings.symbols.begin(), bindings.symbols.end()),
      helpers_(bindings.helpers),
      onExit_(bindings.onExit),
      cookie_(bindings.cookie) {
  DecodedBlob decoded = readBlob(blob, bindings);
  if (onExit_ == nullptr && decoded.exits.size() != 0) {
    throw std::runtime_error("the code has exits, but there is no exit handler");
  }
  entryOffset_ = decoded.entry;
  layout_ = decoded.layout;
  exits_ = std::move(decoded.exits);
  constants_ = std::move(decoded.constants);
  constants_.shrink_to_fit();
  stepResults_.resize(exits_.mostSteps());
  closures_.resize(exits_.mostFrames() > 1 ? exits_.mostFrames() * slotSize(layout_.values) : 0);

  std::string image(decoded.code);
  for (const Import& import : decoded.imports) {
    const uint64_t word = resolve(import, bindings, this);
    std::memcpy(&image[import.offset], &word, sizeof word);
  }
  code_ = arena_.add(image);
  ehFrame_ = code_.subspan(decoded.ehFrameOffset, decoded.ehFrameSize);
  arena_.describe(code_, &code_[entryOffset_], &code_[descriptionOffset(decoded)]);
}

LoadedCode::~LoadedCode() { arena_.remove(code_); }

bool LoadedCode::contains(const void* address) const {
  return addressOf(address) - addressOf(code_.data()) < code_.size();
}

int64_t LoadedCode::handleExit(const MachineState& state) const {
  const uint64_t offset = state.registers[kProcessor.returnAddress] - addressOf(code_.data());
  const std::optional<uint32_t> exit = exits_.find(offset);
  if (!exit) {
    // The code and its records disagree, and the VM's state exists nowhere else.
    std::abort();
  }
  const ExitSite& site = exits_[*exit];
  if (site.kind == ExitKind::Hot) {
    count_ = kNeverHot;
  }
  return onExit_(cookie_, *exit, state, pointerTo(read(site.context, state)),
                 pointerTo(read(site.frame, state)));
}

bool LoadedCode::writeSlots(uint32_t exit, const MachineState& state, void* frame,
                            void* slots) const {
  const ExitSite& site = exits_[exit];
  bool isComplete = true;
  for (size_t i = 0; i < site.steps.size(); ++i) {
    const ExitStep& step = site.steps[i];
    if (step.hasResult()) {
      const uint64_t word = call(step, state);
      stepResults_[i] = {word, word == 0 && step.action == ExitStep::Action::Call};
      isComplete = isComplete && !stepResults_[i].isLost;
    } else if (step.action == ExitStep::Action::Retain) {
      const TaggedValue value = valueAt(step.operands[0], step.operands[1], state);
      reinterpret_cast<void (*)(uint64_t, uint64_t)>(helpers_[step.number])(value.payload,
                                                                            value.tag);
    } else {
      store(step, state);
    }
  }
  const auto addressOfSlot = [&](uint32_t slot) {
    const auto in = [&](void* array, size_t first) {
      return static_cast<std::byte*>(array) + ((slot - first) * slotSize(layout_.values));
    };
    if (slot >= blob::kClosureSlots) {
      return in(closures_.data(), blob::kClosureSlots);
    }
    return slot >= layout_.slotsInFrame ? in(slots, layout_.slotsInFrame) : in(frame, 0);
  };
  for (const ExitSlot& slot : site.slots) {
    writeValue(addressOfSlot(slot.slot), slot.payload, slot.tag, state);
  }
  for (const ExitCopy& copy : site.copies) {
    tierup::writeValue(layout_.values, addressOfSlot(copy.to),
                       readValue(layout_.values, addressOfSlot(copy.from)));
  }
  return isComplete;
}

uint64_t LoadedCode::read(Place place, const MachineState& state) const {
  const uint32_t number = blob::numberOf(place);
  switch (blob::sourceOf(place)) {
    case Source::None:
      break;
    case Source::Register:
      return state.registers[number];
    case Source::Stack: {
      // A spilled tag is one byte; at worst the other seven are just above the region's frame.
      uint64_t word = 0;
      std::memcpy(&word, pointerTo(state.registers[kProcessor.stackPointer] + number), sizeof word);
      return word;
    }
    case Source::Constant:
      return constants_[number];
    case Source::Symbol:
      return symbols_[number];
    case Source::Step:
      return stepResults_[number].word;
    case Source::Helper:
      return addressOf(helpers_[number]);
  }
  return 0;
}

TaggedValue LoadedCode::valueAt(Place payload, Place tag, const MachineState& state) const {
  if (isLost(payload)) {
    return {0, static_cast<uint8_t>(layout_.missingTag)};
  }
  const uint64_t word = read(payload, state);
  if (tag == Place::None && !std::holds_alternative<TaggedSlot>(layout_.values)) {
    return readValue(layout_.values, reinterpret_cast<const std::byte*>(&word));
  }
  const auto* pointer = std::get_if<PointerSlot>(&layout_.values);
  const uint64_t mask = pointer != nullptr ? pointer->tagMask : UINT8_MAX;
  return {word, static_cast<uint8_t>(read(tag, state) & mask)};
}

bool LoadedCode::isLost(Place place) const {
  return blob::sourceOf(place) == Source::Step && stepResults_[blob::numberOf(place)].isLost;
}

uint64_t LoadedCode::call(const ExitStep& step, const MachineState& state) const {
  std::array<uint64_t, blob::kMaxCallOperands> arguments{};
  for (size_t i = 0; i < step.operands.size(); ++i) {
    if (isLost(step.operands[i])) {
      return 0;
    }
    arguments[i] = read(step.operands[i], state);
  }
  // On both processors, a function ignores integer arguments beyond its own.
  return std::apply(
      [helper = helpers_[step.number]](auto... words) {
        return reinterpret_cast<uint64_t (*)(decltype(words)...)>(helper)(words...);
      },
      arguments);
}

void LoadedCode::store(const ExitStep& step, const MachineState& state) const {
  if (isLost(step.operands[0])) {
    return;
  }
  std::byte* to = pointerTo(read(step.operands[0], state) + static_cast<uint64_t>(step.offset));
  if (step.action == ExitStep::Action::StoreValue) {
    writeValue(to, step.operands[1], step.operands[2], state);
  } else {
    const uint64_t word = read(step.operands[1], state);
    std::memcpy(to, &word, step.number);
  }
}

void LoadedCode::writeValue(std::byte* to, Place payload, Place tag,
                            const MachineState& state) const {
  const TaggedValue value = valueAt(payload, tag, state);
  const auto* tagged = std::get_if<TaggedSlot>(&layout_.values);
  if (tagged != nullptr && payload == Place::None) {
    to[tagged->tagOffset] = std::byte{value.tag};
  } else {
    tierup::writeValue(layout_.values, to, value);
  }
}

}  // namespace tierup::sdk

#include "hir/executor.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <stdexcept>

#include "hir/builder.h"
#include "hir/evaluate.h"

namespace tierup::hir {
namespace {

int64_t word(const void* pointer) { return reinterpret_cast<int64_t>(pointer); }

template <typename Stored>
int64_t read(int64_t address) {
  Stored stored{};
  std::memcpy(&stored, reinterpret_cast<const void*>(address), sizeof stored);
  return stored;
}

template <typename Stored>
void write(int64_t address, int64_t bits) {
  const auto stored = static_cast<Stored>(bits);
  std::memcpy(reinterpret_cast<void*>(address), &stored, sizeof stored);
}

struct Access {
  int64_t (*read)(int64_t address);
  void (*write)(int64_t address, int64_t bits);
};
template <typename Stored>
constexpr Access kAccess{read<Stored>, write<Stored>};
/// By Width, but for Value.
constexpr std::array kAccesses{kAccess<uint8_t>, kAccess<int8_t>,   kAccess<uint16_t>,
                               kAccess<int16_t>, kAccess<uint32_t>, kAccess<int32_t>,
                               kAccess<int64_t>, kAccess<int64_t>};

int64_t callCode(int64_t code, void* context, int64_t frame, int64_t slots) {
  return reinterpret_cast<int64_t (*)(void*, void*, void*)>(code)(
      context, reinterpret_cast<void*>(frame), reinterpret_cast<void*>(slots));
}

Datum truth(bool value) { return {value ? 1 : 0}; }
std::optional<Datum> unlessExit(bool goesOn, Datum result = {}) {
  return goesOn ? std::optional(result) : std::nullopt;
}

}  // namespace

ExitKind exitKindOf(Opcode opcode, const Immediates& immediates) {
  if (const OpHead op{opcode, immediates}; imm::exitKind.isIn(op)) {
    return imm::exitKind(op);
  }
  return opcode == Opcode::Poll || opcode == Opcode::Allocate ? ExitKind::Interrupt
                                                              : ExitKind::Speculation;
}

void Executor::expect(bool promise, const std::string& problem) {
  if (!promise) {
    throw std::logic_error("the reference interpreter found " + problem);
  }
}

void Executor::burnFuel() {
  if (fuel_ == 0) {
    throw OutOfFuel();
  }
  --fuel_;
}

bool Executor::isType(Datum value, TypeSet type) const {
  for (size_t leaf = 0; leaf < vm_.types.size(); ++leaf) {
    if (vm_.types[leaf].tag == value.tag) {
      return ((type >> leaf) & 1U) != 0;
    }
  }
  return false;
}

bool Executor::hasPayload(Datum value) const {
  return std::ranges::any_of(vm_.types, [&](const LeafType& leaf) {
    return leaf.tag == value.tag && leaf.payload != Rep::None;
  });
}

Datum Executor::boxed(int64_t leaf, int64_t bits) const {
  return {bits, static_cast<uint8_t>(vm_.types[static_cast<size_t>(leaf)].tag)};
}

int64_t Executor::slotAddress(int64_t slot) const {
  const int64_t inFrame = slotsInFrame(vm_, functions_);
  return slot < inFrame ? word(machine_.frame) + (slot * slotSize(vm_.layout))
                        : word(machine_.slots) + ((slot - inFrame) * slotSize(vm_.layout));
}

int64_t Executor::symbol(int64_t number) const {
  expect(number < std::ssize(machine_.symbols), "a symbol that is not bound");
  return machine_.symbols[static_cast<size_t>(number)];
}

Datum Executor::load(Width width, int64_t address) const {
  if (width != Width::Value) {
    return {kAccesses[static_cast<size_t>(width)].read(address)};
  }
  const TaggedValue value = readValue(vm_.layout, reinterpret_cast<const std::byte*>(address));
  return {static_cast<int64_t>(value.payload), value.tag};
}

void Executor::store(Width width, int64_t address, Datum value) const {
  if (width != Width::Value) {
    kAccesses[static_cast<size_t>(width)].write(address, value.bits);
    return;
  }
  writeValue(vm_.layout, reinterpret_cast<std::byte*>(address),
             {static_cast<uint64_t>(value.bits), value.tag});
}

Datum Executor::call(int64_t helper, std::span<const Datum> arguments) {
  const auto number = static_cast<uint32_t>(helper);
  if (vm_.helpers[number].body.empty()) {
    return machine_.callHelper(number, arguments);
  }
  if (!routines_.contains(helper)) {
    routines_.emplace(helper, buildRoutine(vm_, number));
  }
  return run(routines_.at(helper), arguments).result;
}

Datum Executor::callVm(uint32_t helper, std::span<const Datum> arguments,
                       std::span<const FrameLayout> frames, std::span<const Datum> closures) {
  const auto callWith = [&](uint32_t protocolHelper, auto... words) {
    return call(protocolHelper, std::array{Datum{words}...}).bits;
  };
  if (helper == vm_.frames.link && frames.size() == 1) {
    return call(helper, arguments);
  }
  const int64_t context = word(machine_.context);
  int64_t frame = word(machine_.frame);
  for (size_t i = 0; i < frames.size(); ++i) {
    const FunctionInfo& function = functions_[frames[i].function];
    if (i > 0) {
      const int64_t slots = slotAddress(frames[i].base);
      std::vector<Datum> all{{context}, {frame}, {slots}, {function.frameSize}, {frames[i].word}};
      if (i <= closures.size()) {
        all.push_back(closures[i - 1]);
      }
      const int64_t pushed = call(vm_.frames.pushFrame, all).bits;
      frame = vm_.frames.popFrame ? slots : pushed;
    }
    callWith(vm_.frames.savePosition, frame, symbol(function.position), frames[i].offset);
  }
  const Datum result = call(helper, arguments);
  if (frames.size() > 1 && !vm_.frames.popFrame) {
    const uint32_t restore = vm_.frames.restoreFrame;
    const std::array all{Datum{context}, Datum{word(machine_.frame)}, Datum{sumOfWords(frames)}};
    call(restore, std::span(all).first(vm_.helpers[restore].parameters.size()));
  }
  return result;
}

bool Executor::popFrame(const FrameLayout& frame) {
  const std::array arguments{Datum{word(machine_.context)}, Datum{slotAddress(frame.base)}};
  return call(*vm_.frames.popFrame, arguments).bits != 0;
}

std::optional<Datum> Executor::execute(Opcode opcode, const Immediates& immediates,
                                       std::span<const Datum> operands) {
  if (isScalarOp(opcode)) {
    const std::optional<int64_t> bits =
        evaluate(opcode, operands.front().bits, operands.back().bits);
    expect(bits || info(opcode).has(op_flags::EXITS), "a division by 0");
    return unlessExit(bits.has_value(), {bits.value_or(0)});
  }
  const OpHead op{opcode, immediates};
  switch (opcode) {
    case Opcode::Int:
    case Opcode::Bool:
      return Datum{imm::literal(op)};
    case Opcode::Float:
      return Datum{imm::floatBits(op)};
    case Opcode::Address:
    case Opcode::Word:
      return Datum{symbol(imm::symbol(op))};
    case Opcode::Extern:
      expect(imm::external(op) < machine_.externs.size(), "an `extern` that is not bound");
      return Datum{word(machine_.externs[imm::external(op)])};
    case Opcode::Context:
      return Datum{word(machine_.context)};
    case Opcode::Frame:
      return Datum{word(machine_.frame)};
    case Opcode::SlotAddress:
      return Datum{slotAddress(imm::slot(op))};
    case Opcode::StackPointer:
      return Datum{word(__builtin_frame_address(0))};
    case Opcode::Select:
      return operands[operands[0].bits != 0 ? 1 : 2];
    case Opcode::Box:
      return boxed(imm::leaf(op), operands[0].bits);
    case Opcode::Singleton:
      return boxed(imm::leaf(op), 0);
    case Opcode::Unbox:
      return Datum{operands[0].bits};
    case Opcode::TagOf:
      return Datum{operands[0].tag};
    case Opcode::IsType:
      return truth(isType(operands[0], imm::types(op)));
    case Opcode::Rebox:
      return Datum{operands[1].bits, operands[0].tag};
    case Opcode::NewBox:
      return call(vm_.boxes()[imm::boxKind(op)].make,
                  std::array{Datum{kUnmade}, operands[0], Datum{1}, Datum{}});
    case Opcode::MakeBox:
      return call(vm_.boxes()[imm::boxKind(op)].makeAtExit, operands);
    case Opcode::IsBox:
    case Opcode::OpenBox: {
      const BoxKind& kind = vm_.boxes()[imm::boxKind(op)];
      const Datum number = call(kind.open, std::array{operands[0], truth(false)});
      return opcode == Opcode::OpenBox
                 ? number
                 : call(kind.test, std::array{operands[0], truth(false), number});
    }
    case Opcode::ReuseBox:
      return Datum{};
    case Opcode::Refine:
    case Opcode::Return:
      return operands[0];
    case Opcode::Load:
      return load(imm::width(op), operands[0].bits + imm::displacement(op));
    case Opcode::Store:
      store(imm::width(op), operands[0].bits + imm::displacement(op), operands[1]);
      return Datum{};
    case Opcode::Known: {
      const Datum actual = load(imm::width(op), operands[0].bits + imm::displacement(op));
      const bool comparesBits = imm::width(op) != Width::Value || hasPayload(actual);
      expect(actual.tag == operands[1].tag && (!comparesBits || actual.bits == operands[1].bits),
             "a false `known`");
      return Datum{};
    }
    case Opcode::Allocate: {
      const Datum object = call(imm::helper(op), operands);
      return unlessExit(object.bits != 0, object);
    }
    case Opcode::Guard:
      return unlessExit(operands[0].bits != 0);
    case Opcode::GuardType:
      return unlessExit(isType(operands[0], imm::types(op)), operands[0]);
    case Opcode::Retain:
      return call(vm_.referenceCounts->retain, operands);
    case Opcode::Release:
    case Opcode::Drop: {
      const auto setAside = std::ranges::count_if(operands, [&](const Datum& value) {
        return call(vm_.referenceCounts->release, {&value, 1}).bits == 0;
      });
      return unlessExit(setAside == 0 || opcode == Opcode::Drop);
    }
    case Opcode::Settle:
    case Opcode::FrameLeft:
      return Datum{};
    case Opcode::Poll:
      return unlessExit(
          (read<uint32_t>(word(machine_.context) + vm_.interruptOffset) & vm_.interruptMask) == 0);
    case Opcode::Exit:
      return std::nullopt;
    case Opcode::Call:
    case Opcode::CallVm:
      return call(imm::helper(op), operands);
    case Opcode::CallNative:
      return Datum{
          callCode(operands[0].bits, machine_.context, operands[1].bits, operands[2].bits)};
    case Opcode::TailNative:
      return Datum{
          callCode(operands[0].bits, machine_.context, word(machine_.frame), operands[1].bits)};
    case Opcode::LoadSlot:
      return load(Width::Value, slotAddress(imm::slot(op)));
    case Opcode::StoreSlot:
      expect(!imm::isPayloadOnly(op) ||
                 load(Width::Value, slotAddress(imm::slot(op))).tag == operands[0].tag,
             "a payload stored under the wrong tag");
      store(Width::Value, slotAddress(imm::slot(op)), operands[0]);
      return Datum{};
    default:
      throw std::logic_error("the reference interpreter reached `" +
                             std::string(info(opcode).text) + '`');
  }
}

}  // namespace tierup::hir

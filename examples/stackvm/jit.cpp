// Describes the VM, records its profile, and hands frames to native code.
#include "jit.h"

namespace {

Jit::Slot toSlot(Value value) {
  return {value.is(Double) ? static_cast<int64_t>(value.bits) : value.payload(), value.type()};
}

Value toValue(Jit::Slot slot) {
  return slot.type == Double ? Value{static_cast<uint64_t>(slot.payload)}
                             : Value::boxed(static_cast<Type>(slot.type), slot.payload);
}

void printSlot(int64_t payload, int64_t type) { print(toValue({payload, type})); }

constexpr tierup_type kTypes[] = {{"nil", TIERUP_REP_NONE, Nil},
                                  {"bool", TIERUP_REP_INT, Bool},
                                  {"int", TIERUP_REP_INT, Int},
                                  {"array", TIERUP_REP_INT, Array},
                                  {"double", TIERUP_REP_FLOAT, Double}};
constexpr tierup_memory_class kClasses[] = {{"header", /*is_constant=*/true}, {"items"}, {"out"}};

const LoopVm kVm({.name = "stackvm",
                  .types = kTypes,
                  .type_count = std::size(kTypes),
                  .missing_type = Nil,
                  .slot_size = sizeof(Jit::Slot),
                  .payload_offset = offsetof(Jit::Slot, payload),
                  .tag_offset = offsetof(Jit::Slot, type),
                  .classes = kClasses,
                  .class_count = std::size(kClasses)},
                 {{"print", "v", '-', kPlain, 0, classes(kOutput), addressOf(printSlot)}});

}  // namespace

Jit::Jit(const Program& source)
    : LoopFunction(kVm, source.code.size()), program(source), slots(source.slots) {}

void Jit::observe(uint32_t pc, const Value* top) {
  uint32_t key = 0;
  for (const Value operand : std::span(top - program.code[pc].pops, top)) {
    key = (key << kTypeBits) | operand.type();
  }
  record(pc, dependsOnTypes(program.code[pc].op) ? key : 0);
  if (pc > 0 && program.code[pc - 1].op == Op::Get) {
    recordResults(pc - 1, 1U << top[-1].type());
  }
}

uint32_t Jit::enter(uint32_t pc, Value* frame) {
  std::transform(frame, frame + slots.size(), slots.begin(), toSlot);
  const uint32_t stop = run(pc, slots.data());
  std::ranges::transform(slots, frame, toValue);
  return stop;
}

#include "tests/support/test_vm.h"

#include <bit>
#include <utility>

#include "proto/processor.h"
#include "tests/support/body_writer.h"
#include "tests/support/helper_entry.h"

namespace tierup::test {
namespace {

void savePosition(Frame* frame, int64_t position, int64_t offset) {
  frame->position = position;
  frame->offset = offset;
}

Frame* pushFrame(Context* context, Frame* caller, Slot* slots, int64_t size, int64_t word) {
  Thread& thread = *context->thread;
  thread.pushedFrames.push_back({.caller = caller, .slots = slots, .size = size, .word = word});
  thread.current = &thread.pushedFrames.back();
  return thread.current;
}

void restoreFrame(Context* context, Frame* frame) { context->thread->current = frame; }

RegionCode link(Context* context, int64_t offset) {
  context->thread->linkedOffset = offset;
  return context->thread->linkCode;
}

void skippedAllocation(Context* context) { ++context->thread->skippedAllocations; }

Object* newObject(Context* context, int64_t size) {
  Thread& thread = *context->thread;
  return thread.heap.size() < thread.heapLimit ? thread.newObject(size) : nullptr;
}

Slot* fieldOf(Object* object, int64_t name) {
  return &object->fields.at(static_cast<size_t>(name));
}

void barrier(Object* object, int64_t /*payload*/, int64_t tag) {
  if (object->isOld && (tag == tagOf(Type::Object) || tag == tagOf(Type::Text))) {
    object->isRemembered = true;
  }
}

int64_t observe(Context* context, int64_t argument) {
  Thread& thread = *context->thread;
  const int64_t result = thread.onObserve ? thread.onObserve(argument) : argument + 1;
  for (Object& object : thread.heap) {
    object.isOld = true;
    object.isRemembered = false;
  }
  return result;
}

int64_t mix(uint64_t left, uint64_t right) { return static_cast<int64_t>((left * 31) ^ right); }
double average(double left, double right) { return (left + right) / 2; }
bool isTruthy(int64_t /*payload*/, int64_t tag) {
  return tag != tagOf(Type::Nil) && tag != tagOf(Type::False);
}
int64_t readCounter(Context* context) { return context->counter; }
void bumpCounter(Context* context, uint64_t amount) {
  context->counter = static_cast<int64_t>(static_cast<uint64_t>(context->counter) + amount);
}
void swapFields(Object* object) { std::swap(object->fields[0], object->fields[1]); }

Body elementsOfBody() {
  BodyWriter w;
  const uint32_t object = w.op(Opcode::Param, {0, Rep::Int});
  w.op(Opcode::Return, {},
       {w.op(Opcode::Load, {Width::I64, Class::Layout, offsetof(Object, elements)}, {object})});
  return w.finish();
}

Body callRegionBody() {
  BodyWriter w;
  const auto param = [&](int position) { return w.op(Opcode::Param, {position, Rep::Int}); };
  w.op(Opcode::Return, {}, {w.op(Opcode::CallNative, {}, {param(1), param(2), param(3)})});
  return w.finish();
}

Body sumBelowBody() {
  enum : uint8_t { Sum, Next };
  enum : uint8_t { Again, Done };
  BodyWriter w;
  const uint32_t end = w.binary(Opcode::And, w.op(Opcode::Param, {0, Rep::Int}), w.integer(7));
  w.op(Opcode::Write, {Sum}, {w.integer(0)});
  w.op(Opcode::Write, {Next}, {w.integer(0)});
  w.op(Opcode::Label, {Again});
  const uint32_t next = w.op(Opcode::Read, {Next, Rep::Int});
  const uint32_t sum = w.op(Opcode::Read, {Sum, Rep::Int});
  w.op(Opcode::JumpIf, {Done, -1}, {w.binary(Opcode::Le, end, next)});
  w.op(Opcode::Write, {Sum}, {w.binary(Opcode::Add, sum, next)});
  w.op(Opcode::Write, {Next}, {w.binary(Opcode::Add, next, w.integer(1))});
  w.op(Opcode::Jump, {Again});
  w.op(Opcode::Label, {Done});
  w.op(Opcode::Return, {}, {sum});
  return w.finish();
}

Body orElseBody() {
  BodyWriter w;
  const uint32_t first = w.op(Opcode::Param, {0, Rep::Value});
  w.op(Opcode::JumpIf, {0, 0}, {w.op(Opcode::IsType, {typeSet(Type::Nil)}, {first})});
  w.op(Opcode::Return, {}, {first});
  w.op(Opcode::Label, {0});
  w.op(Opcode::Return, {}, {w.op(Opcode::Param, {1, Rep::Value})});
  return w.finish();
}

/// In the order of HelperId.
const std::vector<HelperEntry>& entries() {
  using enum HelperRole;
  constexpr Rep kI = Rep::Int;
  constexpr Rep kF = Rep::Float;
  constexpr Rep kV = Rep::Value;
  constexpr Rep kNone = Rep::None;
  constexpr ClassSet kField = typeSet(Class::Field);
  constexpr ClassSet kLayout = typeSet(Class::Layout);
  constexpr ClassSet kGlobal = typeSet(Class::Global);
  constexpr auto kNil = static_cast<uint32_t>(Type::Nil);
  static const std::vector<HelperEntry> kEntries = {
      native(savePosition, {"save_position", {kI, kI, kI}}),
      native(pushFrame, {"push_frame", {kI, kI, kI, kI, kI}, kI}),
      native(restoreFrame, {"restore_frame", {kI, kI}}),
      native(link, {"link", {kI, kI}, kI, NeedsFrames}),
      native(skippedAllocation, {"skipped_allocation", {kI}}),
      native(newObject, {"new_object", {kI, kI}, kI, Allocates}),
      native(fieldOf, {"field_of", {kI, kI}, kI, Projects, kLayout, 0, {}, false, kNil}),
      routine(elementsOfBody(), {"elements_of", {kI}, kI, Projects, kLayout}),
      native(barrier, {"barrier", {kI, kV}, kNone, Barrier}),
      native(observe, {"observe", {kI, kI}, kI, NeedsFrames}),
      routine(callRegionBody(), {"call_region", {kI, kI, kI, kI}, kI, NeedsFrames}),
      native(mix, {"mix", {kI, kI}, kI}),
      native(average, {"average", {kF, kF}, kF, Plain, 0, 0, {}, true}),
      native(isTruthy, {"is_truthy", {kV}, Rep::Bool}),
      native(readCounter, {"read_counter", {kI}, kI, Plain, kGlobal}),
      native(bumpCounter, {"bump_counter", {kI, kI}, kNone, Plain, kGlobal, kGlobal}),
      native(swapFields, {"swap_fields", {kI}, kNone, Plain, kField, kField}),
      routine(sumBelowBody(), {"sum_below", {kI}, kI}),
      routine(orElseBody(), {"or_else", {kV, kV}, kV}),
  };
  return kEntries;
}

Vm describe() {
  const auto id = [](HelperId helper) { return static_cast<uint32_t>(helper); };
  Vm vm{
      .name = "test",
      .triple = std::string(info(kThisProcessor).triple),
      .types = {{"nil", Rep::None, tagOf(Type::Nil)},
                {"false", Rep::None, tagOf(Type::False)},
                {"true", Rep::None, tagOf(Type::True)},
                {"int", Rep::Int, tagOf(Type::Int)},
                {"float", Rep::Float, tagOf(Type::Float)},
                {"object", Rep::Int, tagOf(Type::Object), true},
                {"text", Rep::Int, tagOf(Type::Text), true}},
      .layout = TaggedSlot{sizeof(Slot), offsetof(Slot, payload), offsetof(Slot, tag)},
      .classes = {{"field"},
                  {"element"},
                  {"layout"},
                  {"cell"},
                  {"global"},
                  {.name = "constant", .isConstant = true},
                  {.name = "trap", .isVolatile = true}},
      .frames = {id(HelperId::SavePosition), id(HelperId::PushFrame), id(HelperId::RestoreFrame),
                 id(HelperId::Link)},
      .interruptOffset = offsetof(Context, interrupt),
      .interruptMask = kInterruptMask,
      .missingType = static_cast<uint32_t>(Type::Nil),
      .skippedAllocation = id(HelperId::SkippedAllocation),
      .allowsReloads = true,
  };
  for (const HelperEntry& entry : entries()) {
    vm.helpers.push_back(entry.helper);
  }
  return vm;
}

}  // namespace

const Vm& testVm() {
  static const Vm kVm = describe();
  return kVm;
}

Slot intSlot(int64_t value) { return {value, tagOf(Type::Int)}; }
Slot floatSlot(double value) { return {std::bit_cast<int64_t>(value), tagOf(Type::Float)}; }
Slot objectSlot(const Object* object) {
  return {reinterpret_cast<int64_t>(object), tagOf(Type::Object)};
}

Thread::Thread() : linkCode([](void*, void*, void*) { return kLinkedStatus; }) {
  context.thread = this;
  root.slots = stack.data();
}

Object* Thread::newObject(int64_t size) {
  Object& object = heap.emplace_back();
  object.size = size;
  object.elements = object.storage.data();
  return &object;
}

hir::Machine Thread::machine(std::span<const int64_t> symbols) {
  return {&context, &root, root.slots, symbols, callHelper};
}

void* nativeHelper(uint32_t helper) { return entries().at(helper).address; }

hir::Datum callHelper(uint32_t helper, std::span<const hir::Datum> arguments) {
  return entries().at(helper)(arguments);
}

}  // namespace tierup::test

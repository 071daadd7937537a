#include "tests/support/counting_vm.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <map>
#include <stdexcept>
#include <utility>

#include "proto/processor.h"
#include "tests/support/helper_entry.h"

namespace tierup::test::counting {
namespace {

constexpr size_t kStackBytes = 1024;
/// What `open` gives for any other object.
constexpr int64_t kJunk = 0x4049'0000'0000'0bad;

Heap* theHeap = nullptr;

/// At the same address in every process, since stress exits go by the bits of pointers.
std::span<Object> arena() {
  constexpr size_t kObjects = 1U << 16U;
  static void* const kStart =
      mmap(std::bit_cast<void*>(uintptr_t{0x2000'0000'0000}), kObjects * sizeof(Object),
           PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return {static_cast<Object*>(kStart), kObjects};
}

bool isBox(const Object& object) { return object.kind == Kind::Int || object.kind == Kind::Float; }

Object* alive(Object* object) {
  if (object->kind == Kind::Freed) {
    theHeap->faults.emplace_back("a use of a freed object");
  }
  return object;
}

void savePosition(int64_t /*frame*/, int64_t /*position*/, int64_t /*offset*/) {}

void retain(Object* object, int64_t tag) {
  if (tag == static_cast<int64_t>(Type::Owned)) {
    alive(object)->count += object->isImmortal ? 0 : 1;
  }
}

bool release(Object* object, int64_t tag) {
  return tag != static_cast<int64_t>(Type::Owned) || theHeap->release(object);
}

template <Kind kKind, typename Number>
struct BoxHelpers {
  static bool test(Object* object, int64_t mayBeNull, Number /*opened*/) {
    return (mayBeNull == 0 || object != nullptr) && alive(object)->kind == kKind;
  }
  static Number open(Object* object, int64_t mayBeNull) {
    return std::bit_cast<Number>(test(object, mayBeNull, {}) ? object->bits : kJunk);
  }
  static Object* makeAtExit(Object* object, int64_t bits, int64_t count) {
    return std::bit_cast<int64_t>(object) == kUnmade ? theHeap->box(kKind, bits, count) : object;
  }
  static Object* make(Object* object, Number number, int64_t count, Object* donor) {
    const auto bits = std::bit_cast<int64_t>(number);
    const bool isShared = kKind == Kind::Int && bits >= 0 && bits < kSharedInts;
    if (std::bit_cast<int64_t>(object) != kUnmade || isShared || !test(donor, 1, {}) ||
        donor->count != 1 || donor->isImmortal) {
      return makeAtExit(object, bits, count);
    }
    donor->bits = bits;
    donor->count += count;
    return donor;
  }
};
using Ints = BoxHelpers<Kind::Int, int64_t>;
using Floats = BoxHelpers<Kind::Float, double>;

Object* newRecord() { return theHeap->add({.kind = Kind::Record}); }
Object* newTuple() { return theHeap->add({.kind = Kind::Tuple}); }

int64_t observe(size_t slotCount) {
  theHeap->snapshot(slotCount);
  return 1;
}

void note(int64_t number) { theHeap->log.push_back(std::to_string(number)); }

/// In the order of HelperId.
const std::vector<HelperEntry>& helpers() {
  using enum HelperRole;
  constexpr Rep kI = Rep::Int;
  constexpr Rep kF = Rep::Float;
  constexpr Rep kB = Rep::Bool;
  constexpr ClassSet kHeap = ClassSet{1} << static_cast<unsigned>(Class::Heap);
  static const std::vector<HelperEntry> kHelpers = {
      native(savePosition, {"save_position", {kI, kI, kI}}),
      {{"push_frame", {kI, kI, kI, kI, kI}, kI}},
      {{"restore_frame", {kI, kI}}},
      {{"link", {kI, kI}, kI, NeedsFrames}},
      native(retain, {"retain", {Rep::Value}, Rep::None, Plain, kHeap, kHeap}),
      native(release, {"release", {Rep::Value}, kB, Plain, kHeap, kHeap}),
      native(Ints::open, {"open_int", {kI, kB}, kI}),
      native(Ints::test, {"test_int", {kI, kB, kI}, kB}),
      native(Ints::make, {"make_int", {kI, kI, kI, kI}, kI, Plain, kHeap, kHeap}),
      native(Ints::makeAtExit, {"make_int_at_exit", {kI, kI, kI}, kI, Plain, kHeap, kHeap}),
      native(Floats::open, {"open_float", {kI, kB}, kF}),
      native(Floats::test, {"test_float", {kI, kB, kF}, kB}),
      native(Floats::make, {"make_float", {kI, kF, kI, kI}, kI, Plain, kHeap, kHeap}),
      native(Floats::makeAtExit, {"make_float_at_exit", {kI, kI, kI}, kI, Plain, kHeap, kHeap}),
      native(newRecord, {"new_record", {}, kI, Allocates, kHeap, kHeap}),
      native(newTuple, {"new_tuple", {}, kI, Allocates, kHeap, kHeap}),
      native(observe, {"observe", {kI}, kI, NeedsFrames}),
      native(note, {"note", {kI}, Rep::None, Plain, kHeap, kHeap}),
  };
  return kHelpers;
}

Vm describe(Layout layout) {
  using enum HelperId;
  const auto id = [](auto name) { return static_cast<uint32_t>(name); };
  Vm vm{
      .name = "counting",
      .triple = std::string(info(kThisProcessor).triple),
      .types = {{"owned", Rep::Int, 0, true},
                {"borrowed", Rep::Int, 1},
                {"missing", Rep::None, 2},
                {"position", Rep::Int, 3}},
      .layout = PointerSlot{3, offsetof(Object, isImmortal), 1, 0},
      .classes = {{"heap"}, {"field"}, {"plain"}, {.name = "settings", .isConstant = true}},
      .frames = {id(SavePosition), id(PushFrame), id(RestoreFrame), id(Link)},
      .interruptOffset = offsetof(Context, interrupt),
      .interruptMask = 1,
      .missingType = id(Type::Missing),
      .referenceCounts = ReferenceCounts{
          .retain = id(Retain),
          .release = id(Release),
          .type = id(Type::Owned),
          .boxes = {{Rep::Int, id(OpenInt), id(TestInt), id(MakeInt), id(MakeIntAtExit), 0,
                     kSharedInts - 1},
                    {Rep::Float, id(OpenFloat), id(TestFloat), id(MakeFloat), id(MakeFloatAtExit)}},
          .owningClasses = ClassSet{1} << id(Class::Field),
          .backwardAllocators = {id(NewTuple)}}};
  for (const HelperEntry& each : helpers()) {
    vm.helpers.push_back(each.helper);
  }
  if (layout == Layout::Tagged) {
    vm.layout = TaggedSlot{16, 0, 8};
  } else if (layout == Layout::Nans) {
    vm.types.push_back({"double", Rep::Float, 4});
    vm.layout = NanBox{0x7ffc'0000'0000'0000,
                       {{0x7ffc'0000'0000'0000, 48, true, 0},
                        {0x7ffd'0000'0000'0000, 48, true, 1},
                        {0x7ffe'0000'0000'0000, 0, false, 2},
                        {0x7fff'0000'0000'0000, 48, true, 3},
                        {.tag = 4}},
                       4};
  }
  return vm;
}

/// Numbers objects in the order in which they are first seen.
class Snapshot {
 public:
  std::string of(const Object* object) {
    if (object == nullptr) {
      return "null ";
    }
    std::string text =
        std::to_string(static_cast<int>(object->kind)) + ':' + std::to_string(object->bits) + ' ';
    const auto [entry, isNew] = numbers_.try_emplace(object, numbers_.size());
    std::string name = '#' + std::to_string(entry->second) + ' ';
    if (!isNew) {
      return name;
    }
    text = name + "(count " + std::to_string(object->count) + ", " + text;
    for (const Object* field : std::span(object->fields).first(isBox(*object) ? 0 : 3)) {
      text += of(field);
    }
    return text + ") ";
  }

 private:
  std::map<const Object*, size_t> numbers_;
};

}  // namespace

const Vm& vm(Layout layout) {
  static const std::array kVms{describe(Layout::Pointers), describe(Layout::Tagged),
                               describe(Layout::Nans)};
  return kVms[static_cast<size_t>(layout)];
}

Heap::Heap(const Vm& vm) : stack(kStackBytes), vm_(vm), objects_(arena()) {
  theHeap = this;
  for (int64_t number = 0; number < kSharedInts; ++number) {
    shared_[number] = add({.bits = number, .isImmortal = true, .kind = Kind::Int});
  }
}

Object* Heap::add(Object object) {
  if (allocations == objects_.size()) {
    throw std::length_error("the counting VM's heap is full");
  }
  objects_[allocations] = object;
  return &objects_[allocations++];
}

Object* Heap::box(Kind kind, int64_t bits, int64_t count) {
  const bool isShared = kind == Kind::Int && bits >= 0 && bits < kSharedInts;
  return isShared ? shared_[bits] : add({.count = count, .bits = bits, .kind = kind});
}

void Heap::setSlot(size_t slot, Type type, int64_t payload) {
  writeValue(vm_.layout, &stack.at(slot * slotSize(vm_.layout)),
             {static_cast<uint64_t>(payload), static_cast<uint8_t>(type)});
}

TaggedValue Heap::slot(size_t slot) const {
  return readValue(vm_.layout, &stack.at(slot * slotSize(vm_.layout)));
}

hir::Machine Heap::machine(std::span<const int64_t> symbols) {
  return {.context = &context,
          .frame = this,
          .slots = stack.data(),
          .symbols = symbols,
          .callHelper = [](uint32_t helper, std::span<const hir::Datum> arguments) {
            return helpers().at(helper)(arguments);
          }};
}

bool Heap::release(Object* object) {
  if (alive(object)->isImmortal || --object->count != 0) {
    return true;
  }
  if (object->name != 0) {
    log.push_back("the end of " + std::to_string(object->name));
  }
  if (object->hasFinalizer) {
    setAside_.push_back(object);
    return false;
  }
  std::array<Object*, 3> fields = std::exchange(object->fields, {});
  if (std::exchange(object->kind, Kind::Freed) == Kind::Tuple) {
    std::ranges::reverse(fields);
  }
  bool freedAll = true;
  for (Object* field : fields) {
    freedAll = (field == nullptr || release(field)) && freedAll;
  }
  return freedAll;
}

void Heap::snapshot(size_t slotCount) {
  Snapshot snapshot;
  std::string text;
  for (size_t i = 0; i < slotCount; ++i) {
    const TaggedValue value = slot(i);
    const auto type = static_cast<Type>(value.tag);
    const auto* object = std::bit_cast<const Object*>(value.payload);
    if (type == Type::Missing || type == Type::Position) {
      text += type == Type::Missing ? "missing" : std::to_string(value.payload);
    } else {
      text += type == Type::Borrowed && object != nullptr && !object->isImmortal ? "borrowed " : "";
      text += snapshot.of(object);
    }
    text += '\n';
  }
  for (const std::vector<Object*>& objects : {globals, setAside_}) {
    for (const Object* object : objects) {
      text += snapshot.of(object) + '\n';
    }
  }
  log.push_back(std::move(text));
  checkCounts(slotCount);
}

void Heap::checkCounts(size_t slotCount) {
  std::map<const Object*, int64_t> references;
  for (size_t i = 0; i < slotCount; ++i) {
    if (const TaggedValue value = slot(i); value.tag == static_cast<uint8_t>(Type::Owned)) {
      ++references[std::bit_cast<const Object*>(value.payload)];
    }
  }
  for (const Object* object : globals) {
    ++references[object];
  }
  for (const Object& object : objects_.first(allocations)) {
    for (const Object* field : object.fields) {
      ++references[field];
    }
  }
  for (const Object& object : objects_.first(allocations)) {
    if (!object.isImmortal && object.count != references[&object]) {
      faults.push_back("a count of " + std::to_string(object.count) + " for " +
                       std::to_string(references[&object]) + " references");
    }
  }
}

std::span<void* const> helperAddresses() {
  static const std::vector<void*> kAddresses = [] {
    std::vector<void*> addresses(helpers().size());
    std::ranges::transform(helpers(), addresses.begin(), &HelperEntry::address);
    return addresses;
  }();
  return kAddresses;
}

}  // namespace tierup::test::counting

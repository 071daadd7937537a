// A small VM for tests: its description, its memory, and its helpers as native functions.
//
// In the text forms, a type, class or helper has the snake_case name of its enumerator below.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "hir/reference.h"
#include "regions/vm.h"

namespace tierup::test {

/// `object` and `text` are references. `nil` pads missing results.
enum class Type : uint8_t { Nil, False, True, Int, Float, Object, Text };

enum class Class : uint8_t {
  Field,     ///< Object::fields
  Element,   ///< Object::storage
  Layout,    ///< Object::size and Object::elements
  Cell,      ///< Context::cell, and what it and `slot_address` point to
  Global,    ///< Context::counter and Context::bytes
  Constant,  ///< Context::limit; constant
  Trap,      ///< Context::trap; volatile
};

enum class HelperId : uint8_t {
  SavePosition,  ///< As in FrameProtocol, like the next three.
  PushFrame,
  RestoreFrame,
  Link,               ///< Gives Thread::linkCode.
  SkippedAllocation,  ///< (context)
  NewObject,          ///< (context, size) -> object. Allocates. All its parts are nil.
  FieldOf,            ///< (object, name below kParts) -> slot. Projects; the fresh part is nil.
  ElementsOf,         ///< (object) -> kParts slots. Projects; a routine that reads `layout`.
  Barrier,            ///< (object, value). Marks an old object that gets a reference.
  Observe,            ///< (context, int) -> int. Needs the frames; see Thread::onObserve.
  CallRegion,         ///< (context, code, frame, slots) -> status. A routine with `call_native`.
  Mix,                ///< (int, int) -> int. Touches no memory.
  Average,            ///< (float, float) -> float. Touches no memory; cold.
  IsTruthy,           ///< (value) -> bool. Touches no memory.
  ReadCounter,        ///< (context) -> int. Reads `global`.
  BumpCounter,        ///< (context, int). Reads and writes `global`.
  SwapFields,         ///< (object). Swaps fields 0 and 1: reads and writes `field`.
  SumBelow,           ///< (n) -> 0 + 1 + ... + (n % 8 - 1). A routine with a loop.
  OrElse,             ///< (value, value) -> the first unless it is nil. A routine.
};

template <typename... Types>
constexpr TypeSet typeSet(Types... types) {
  return ((TypeSet{1} << static_cast<unsigned>(types)) | ...);
}
/// Tags differ from the types' positions, so that mixing them up shows.
constexpr uint8_t tagOf(Type type) { return (static_cast<uint8_t>(type) * 5) + 16; }

const Vm& testVm();

struct Slot {
  int64_t payload = 0;
  uint8_t tag = tagOf(Type::Nil);
  /// No store may change these.
  std::array<uint8_t, 7> padding{1, 2, 3, 4, 5, 6, 7};
};

Slot intSlot(int64_t value);
Slot floatSlot(double value);

inline constexpr size_t kParts = 4;

struct Object {
  int64_t size = 0;
  /// Points to `storage`.
  Slot* elements = nullptr;
  std::array<Slot, kParts> fields;
  std::array<Slot, kParts> storage;
  /// Objects grow old at each `observe`.
  bool isOld = false;
  bool isRemembered = false;
};

Slot objectSlot(const Object* object);

struct Frame {
  Frame* caller = nullptr;
  Slot* slots = nullptr;
  int64_t size = 0;
  int64_t word = 0;
  /// From `save_position`.
  int64_t position = -1;
  int64_t offset = -1;
};

struct Thread;

inline constexpr uint32_t kInterruptMask = 6;

/// What `context` points to.
struct Context {
  uint32_t trap = 0;
  uint32_t interrupt = 0;
  int64_t counter = 0;
  int64_t limit = 100;
  Slot* cell = nullptr;
  std::array<uint8_t, 16> bytes{};
  Thread* thread = nullptr;
};

using RegionCode = int64_t (*)(void* context, void* frame, void* slots);

/// The status of the default Thread::linkCode.
inline constexpr int64_t kLinkedStatus = -7;

/// All the memory of one run.
struct Thread {
  static constexpr size_t kStackSize = 256;

  Thread();
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  Object* newObject(int64_t size);
  /// For the reference interpreter, entering at `root`. It refers to `symbols`.
  hir::Machine machine(std::span<const int64_t> symbols = {});

  Context context;
  std::vector<Slot> stack = std::vector<Slot>(kStackSize);
  /// The frame to enter a region with; its slots are the stack's first.
  Frame root;
  Frame* current = &root;
  std::deque<Frame> pushedFrames;
  std::deque<Object> heap;
  /// `new_object` gives 0 once the heap has this many objects.
  size_t heapLimit = SIZE_MAX;
  size_t skippedAllocations = 0;
  /// Gives the result of `observe`. By default that is its argument plus 1.
  std::function<int64_t(int64_t argument)> onObserve;
  /// The argument of the last `link`, or -1.
  int64_t linkedOffset = -1;
  RegionCode linkCode;
};

/// The C function of a helper; null for a routine.
void* nativeHelper(uint32_t helper);
/// Calls that function, as hir::Machine::callHelper does.
hir::Datum callHelper(uint32_t helper, std::span<const hir::Datum> arguments);

}  // namespace tierup::test

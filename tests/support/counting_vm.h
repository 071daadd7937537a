// A small VM that counts references, with boxes and objects like CPython's, and a heap that checks
// its own counts. In the text forms, a type, class or helper has the snake_case name of its
// enumerator below. Box kind 0 holds an integer, and kind 1 a double.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "hir/reference.h"
#include "regions/vm.h"

namespace tierup::test::counting {

/// `owned` is counted. A `borrowed` payload may be 0. A `position` is no pointer.
enum class Type : uint8_t { Owned, Borrowed, Missing, Position };

enum class Class : uint8_t {
  Heap,      ///< What helpers change.
  Field,     ///< Object::fields; owning
  Plain,     ///< Object::bits of a record
  Settings,  ///< Context; constant
};

enum class HelperId : uint8_t {
  SavePosition,
  PushFrame,
  RestoreFrame,
  Link,
  Retain,
  Release,
  OpenInt,
  TestInt,
  MakeInt,
  MakeIntAtExit,
  OpenFloat,
  TestFloat,
  MakeFloat,
  MakeFloatAtExit,
  NewRecord,  ///< () -> object. Allocates.
  NewTuple,   ///< The same, for one that releases its fields backwards.
  Observe,    ///< (slots in use) -> 1. Needs the frames, and adds a snapshot to the log.
  Note,       ///< (int). Adds it to the log.
};

inline constexpr uint32_t kIntBox = 0;
inline constexpr uint32_t kFloatBox = 1;
inline constexpr int64_t kSharedInts = 4;

enum class Layout : uint8_t { Pointers, Tagged, Nans };
const Vm& vm(Layout layout = Layout::Pointers);

enum class Kind : uint8_t { Int, Float, Record, Tuple, Freed };

struct Object {
  int64_t count = 1;
  int64_t bits = 0;
  std::array<Object*, 3> fields{};
  bool isImmortal = false;
  Kind kind = Kind::Record;
  /// If not 0, its end is logged.
  uint8_t name = 0;
  /// `release` sets it aside instead of freeing it.
  bool hasFinalizer = false;
};

/// What `context` points to.
struct Context {
  uint32_t interrupt = 0;
  /// For programs to read.
  std::array<int64_t, 2> settings{};
};

/// All the memory of one run. Only the one that was constructed last may be used.
class Heap {
 public:
  explicit Heap(const Vm& vm);
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  Object* add(Object object);
  Object* box(Kind kind, int64_t bits, int64_t count = 1);
  void setSlot(size_t slot, Type type, int64_t payload);
  [[nodiscard]] TaggedValue slot(size_t slot) const;
  /// For the reference interpreter. It refers to `symbols`.
  hir::Machine machine(std::span<const int64_t> symbols);

  bool release(Object* object);
  /// Logs all that the first slots and the globals reach, with identities and counts. Each count
  /// that differs from the number of references is a fault.
  void snapshot(size_t slotCount);

  Context context;
  std::vector<std::byte> stack;
  /// Each holds a reference.
  std::vector<Object*> globals;
  std::vector<std::string> log;
  std::vector<std::string> faults;
  size_t allocations = 0;

 private:
  void checkCounts(size_t slotCount);

  const Vm& vm_;
  /// The first `allocations` are in use.
  std::span<Object> objects_;
  std::array<Object*, kSharedInts> shared_{};
  std::vector<Object*> setAside_;
};

/// The C address of each helper.
std::span<void* const> helperAddresses();

}  // namespace tierup::test::counting

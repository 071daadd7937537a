// What the fields of a tierup_profile mean for Lua's instructions.
//
//   types    Signatures: the types of the instruction's typed registers, and its open results
//   targets  callees, or the metatables and classes that the instruction went through
//   results  ResultTypes, for a lookup; ComparedTypes, for an equality; ResultCounts, for a call
//            of `unpack` or a search. Only these three types read or write it
//   flags    the Seen bits
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "clients/lua/profile/builtins.h"
#include "clients/lua/vm/bytecode.h"
#include "clients/lua/vm/types.h"

namespace tierup::lua {

enum Seen : uint32_t {
  /// The key had a value in the table itself.
  kSeenHit = 1U << 0U,
  /// It had none, and the table had no metatable, or had one.
  kSeenPlainMiss = 1U << 1U,
  kSeenMetaMiss = 1U << 2U,
  /// A function of a metatable ran, or a value was closed.
  kSeenHandler = 1U << 3U,
  kSeenInArray = 1U << 4U,
  kSeenOutsideArray = 1U << 5U,
  kSeenHitOutsideArray = 1U << 6U,
  kSeenMetatable = 1U << 7U,
  /// A store gave an assumed field the value that it had.
  kSeenAssumedField = 1U << 8U,
  kSeenLuaCallee = 1U << 9U,
  kSeenOtherCallee = 1U << 10U,
  /// A callee that is neither a Lua function, nor a Builtin, nor a table.
  kSeenOpaqueCallee = 1U << 11U,
  /// A `string.sub` that was not for one byte at a positive index, or a `string.byte` of a range.
  kSeenSeveralBytes = 1U << 12U,
  /// A field of a constant table could not be assumed. A later process then does not try.
  kSeenChangingField = 1U << 13U,
  /// A float key that was no integer.
  kSeenFractionalKey = 1U << 14U,
  /// A key in the array part, but past its limit, which the access moves.
  kSeenPastLimit = 1U << 15U,
  /// A C function with no upvalues, or with some.
  kSeenLightCallee = 1U << 16U,
  kSeenClosureCallee = 1U << 17U,
  /// It called `pcall`, or `xpcall`, with a Lua function that `targets` has.
  kSeenPcall = 1U << 18U,
  kSeenXpcall = 1U << 19U,
  /// That function, inlined, came to what needs real protection.
  kSeenNeedOfProtection = 1U << 20U,
  /// The slot of a constant table's field could not be assumed. A later process then does not try.
  kSeenMovingField = 1U << 21U,
  /// An upvalue whose variable was still on the stack.
  kSeenOpenUpvalue = 1U << 22U,
  /// Its tables' keys changed too often for an inline cache.
  kSeenManyShapes = 1U << 23U,
  /// A function that makes text had arguments that need no real call.
  kSeenPlainText = 1U << 24U,
  /// A new integer key had a vacant node waiting for it, as in a queue.
  kSeenVacantNode = 1U << 25U,
  kSeenVarargCallee = 1U << 26U,
};

/// The types that a lookup gave.
struct ResultTypes {
  Types types = 0;

  static ResultTypes of(const tierup_profile& profile) { return {profile.results}; }
  [[nodiscard]] uint32_t bits() const { return types; }
};

/// The types that an equality had on each side.
struct ComparedTypes {
  static constexpr unsigned kSideBits = 16;
  Types left = 0;
  Types right = 0;

  static ComparedTypes of(const tierup_profile& profile) {
    return {profile.results % (1U << kSideBits), profile.results >> kSideBits};
  }
  [[nodiscard]] uint32_t bits() const { return left | (right << kSideBits); }
};

/// The numbers of results that a call gave, of those that a Place can hold.
struct ResultCounts {
  uint32_t counts = 0;

  static ResultCounts of(const tierup_profile& profile) { return {profile.results}; }
  static ResultCounts just(uint64_t count) { return {count <= Place::kMaxCount ? 1U << count : 0}; }
  [[nodiscard]] bool has(int count) const { return (counts >> count) % 2 != 0; }
  [[nodiscard]] uint32_t bits() const { return counts; }
};

/// Adds ResultTypes, ComparedTypes or ResultCounts to those in a profile.
template <typename Observed>
void observe(tierup_function* function, tierup_profile& profile, Observed observed) {
  tierup_observe_bits(function, &profile.results, observed.bits());
}

/// The registers whose types an instruction's translation is specialised on.
struct TypedRegisters {
  std::array<int, 3> registers{};
  int count = 0;
};
/// For a call, give the callee and the number of arguments.
TypedRegisters typedRegistersOf(Instruction i, std::optional<Builtin> callee, int arguments);

/// The leaf types of some TypedRegisters, and how many open results the instruction took.
struct Signature {
  static constexpr int kLeafBits = 4;
  static constexpr int kOpenCountShift = 3 * kLeafBits;
  uint32_t key = 0;

  /// All that a Place cannot hold count as one more than it can.
  static Signature withOpenCount(int64_t count) {
    return {static_cast<uint32_t>(std::min<int64_t>(count, Place::kMaxCount + 1))
            << kOpenCountShift};
  }
  [[nodiscard]] int openCount() const { return static_cast<int>(key >> kOpenCountShift); }
  [[nodiscard]] Leaf leaf(int n) const { return static_cast<Leaf>((key >> (n * kLeafBits)) % 16); }
  void setLeaf(int n, Leaf leaf) {
    key = (key & ~(15U << (n * kLeafBits))) | (static_cast<uint32_t>(leaf) << (n * kLeafBits));
  }
};

/// A key of `targets`.
struct Target {
  enum Kind : uint8_t {
    /// `id` is a symbol: a prototype or its only closure, a metatable, or the __index table of a
    /// metatable that holds nothing else and so is probably made anew for each object.
    kCallee,
    kMetatable,
    kClass,
    /// `id` is a Builtin.
    kBuiltin,
    /// `id` is the symbol of a metamethod's prototype, where metatables come and go.
    kHandler,
  };
  static constexpr uint32_t kKinds = 8;
  Kind kind;
  uint32_t id;

  static Target fromKey(uint32_t key) { return {static_cast<Kind>(key % kKinds), key / kKinds}; }
  [[nodiscard]] uint32_t key() const { return (id * kKinds) + kind; }
};

}  // namespace tierup::lua

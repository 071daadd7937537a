// What the fields of a tierup_profile mean for Python's instructions.
//
//   types    the Signatures of its operands; for `super`, the classes that were its first argument
//   targets  callees, or the classes that a lookup or an operator went through
//   results  a bit for each Kind that it gave
//   flags    the Seen bits
//   note     where an attribute last was in its instance's dictionary
#pragma once

#include <cstdint>

#include "clients/python/value.h"

namespace tierup::python {

/// The exact built-in types that translations know. An Int fits 64 bits.
enum class Kind : uint8_t {
  Other,
  Int,
  Float,
  Bool,
  None,
  Str,
  List,
  Tuple,
  Dict,
  Set,
  ByteArray,
  Bytes,
  RangeIterator,
  ListIterator,
  TupleIterator,
  AsciiIterator,
  BytesIterator,
  ByteArrayIterator,
  KeyIterator,
  ValueIterator,
  ItemIterator,
  Enumerate,
  Zip,
};

constexpr uint32_t bitOf(Kind kind) { return 1U << static_cast<unsigned>(kind); }
constexpr bool isSliceable(Kind kind) {
  return kind == Kind::Str || kind == Kind::List || kind == Kind::Tuple || kind == Kind::Bytes;
}

Kind kindOf(const Value& value);
/// Null for Other.
PyTypeObject* typeOf(Kind kind);

/// The Kinds of up to four values.
struct Signature {
  static constexpr int kSize = 4;
  uint32_t key = 0;

  Kind operator[](int n) const { return static_cast<Kind>((key >> (8 * n)) % 256); }
  void set(int n, Kind kind) { key |= static_cast<uint32_t>(kind) << (8 * n); }
};

enum Seen : uint32_t {
  kSeenRaise = 1U << 0U,
  /// The executor had to call code that may do anything.
  kSeenOutside = 1U << 1U,
  /// It dropped the last reference to something that takes the VM to free.
  kSeenFinalizer = 1U << 2U,
  /// A call had a `self` operand, or had none.
  kSeenSelf = 1U << 3U,
  kSeenNoSelf = 1U << 4U,
  kSeenNegative = 1U << 5U,
  /// An instance had a dictionary that mattered, or had none.
  kSeenInstanceDict = 1U << 6U,
  kSeenPlainValues = 1U << 9U,
  /// An attribute had no value yet, or had one.
  kSeenUnset = 1U << 7U,
  kSeenSet = 1U << 8U,
  /// A call was inert, or ran a Python function in a native frame.
  kSeenInert = 1U << 10U,
  kSeenPythonCall = 1U << 11U,
  /// A string was added to, and assigned to the local that it came from.
  kSeenGrowth = 1U << 12U,
};

/// A key of `targets`.
struct Target {
  enum Sort : uint8_t {
    /// `id` is a Function's index; the callable was the function, or a method bound to it.
    kFunction,
    kBoundMethod,
    /// `id` is a class's version; the operand was an instance, or the class itself.
    kInstance,
    kClass,
    /// `id` is a Builtin.
    kBuiltin,
    /// `id` is a Function's index; one of its generators was resumed.
    kGenerator,
  };
  static constexpr uint32_t kSorts = 8;
  Sort sort;
  uint32_t id;

  static Target fromKey(uint32_t key) { return {static_cast<Sort>(key % kSorts), key / kSorts}; }
  [[nodiscard]] uint32_t key() const { return (id * kSorts) + sort; }
};

}  // namespace tierup::python

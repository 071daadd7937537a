// What the fields of a tierup_profile mean for Python's instructions.
//
//   types    the Signatures of its operands
//   targets  the Targets that it called, or looked something up through
//   flags    the Seen bits
//   results  a bit for each number of shared names that its owners' classes have had, or of
//            arguments that it has spread, or sort of array
//   note     where its attribute last was in the instance's dictionary
#pragma once

#include <cstdint>

#include "clients/python/vm/cpython.h"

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
  FrozenSet,
  ByteArray,
  Bytes,
  Range,
  Keys,
  Values,
  Items,
  RangeIterator,
  ListIterator,
  TupleIterator,
  AsciiIterator,
  BytesIterator,
  ByteArrayIterator,
  KeyIterator,
  ValueIterator,
  ItemIterator,
  SetIterator,
  Generator,
  Enumerate,
  Zip,
  ReversedListIterator,
};

constexpr bool isNumber(Kind kind) {
  return kind == Kind::Int || kind == Kind::Float || kind == Kind::Bool;
}
constexpr bool isSliceable(Kind kind) {
  return kind == Kind::Str || kind == Kind::List || kind == Kind::Tuple || kind == Kind::Bytes;
}
constexpr bool hasLength(Kind kind) { return kind >= Kind::Str && kind <= Kind::Bytes; }

constexpr bool isView(Kind kind) { return kind >= Kind::Keys && kind <= Kind::Items; }

constexpr bool walksContainer(Kind kind) {
  return (kind >= Kind::ListIterator && kind <= Kind::SetIterator) ||
         kind == Kind::ReversedListIterator;
}

/// Other for null.
Kind kindOf(PyObject* object);
Kind kindOfInstances(const PyTypeObject* type);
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
  /// Its operands had the usual types, but their values took the generic translation.
  kSeenHardCase = 1U << 1U,
  /// It dropped the last reference to something that takes CPython to free.
  kSeenFinalizer = 1U << 2U,
  /// A call had a `self` operand, or had none.
  kSeenSelf = 1U << 3U,
  kSeenNoSelf = 1U << 4U,
  kSeenNegative = 1U << 5U,
  /// An instance had a dictionary that mattered, or had none.
  kSeenInstanceDict = 1U << 6U,
  kSeenPlainValues = 1U << 7U,
  /// An attribute had no value yet, or had one.
  kSeenUnset = 1U << 8U,
  kSeenSet = 1U << 9U,
  /// It copied or stored an int or a float.
  kSeenNumber = 1U << 10U,
  /// The frame had a frame object when it returned.
  kSeenFrameObject = 1U << 11U,
  /// It called a C function, or a C method.
  kSeenCFunction = 1U << 12U,
  kSeenCMethod = 1U << 13U,
  /// Native code has left here. That alone is no news.
  kSeenExit = 1U << 14U,
  /// A remainder's divisor had several digits, so the result may be the dividend itself.
  kSeenWideDivisor = 1U << 15U,
  /// It called a built-in method that was bound already.
  kSeenBoundBuiltin = 1U << 16U,
  /// A `**` had nothing to pass on; a call with stars had a dictionary.
  kSeenEmpty = 1U << 17U,
  kSeenKeywords = 1U << 18U,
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
  };
  static constexpr uint32_t kSorts = 8;

  Sort sort;
  uint32_t id;

  static Target fromKey(uint32_t key) { return {static_cast<Sort>(key % kSorts), key / kSorts}; }
  [[nodiscard]] uint32_t key() const { return (id * kSorts) + sort; }
  [[nodiscard]] bool namesClass() const { return sort == kInstance || sort == kClass; }
};

}  // namespace tierup::python

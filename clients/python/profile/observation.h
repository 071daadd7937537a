// What the fields of a tierup_profile mean for Python's instructions.
//
//   types    the Signatures of its operands; or with kSeenSpread, the Spreads of its arguments
//   targets  the Targets that it called, or looked something up through
//   flags    the Seen bits
//   results  a bit for each number of shared names that its owners' classes have had, size of a
//            tuple, sort of array, or Arrival of the consumers that it has yielded or returned to
//   note     where its attribute last was in the instance's dictionary
#pragma once

#include <cstdint>
#include <optional>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// The exact types that translations know. An Int fits 64 bits.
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
  Coroutine,
  MappingProxy,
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
  Complex,
  MemoryView,
  /// Any other exact int.
  WideInt,
  // In the order of kNumpyTypeNames.
  NumpyArray,
  NumpyFloat,
  NumpyInt8,
  NumpyUInt8,
  NumpyInt16,
  NumpyUInt16,
  NumpyInt32,
  NumpyUInt32,
  NumpyInt64,
  NumpyBool,
};

constexpr bool isNumber(Kind kind) {
  return kind == Kind::Int || kind == Kind::Float || kind == Kind::Bool;
}
constexpr bool isNumpyNumber(Kind kind) { return kind >= Kind::NumpyFloat; }
constexpr bool isFloat(Kind kind) { return kind == Kind::Float || kind == Kind::NumpyFloat; }
constexpr bool isIndex(Kind kind) {
  return kind == Kind::Int || (kind >= Kind::NumpyInt8 && kind <= Kind::NumpyInt64);
}
constexpr bool isSliceable(Kind kind) {
  return kind == Kind::Str || kind == Kind::List || kind == Kind::Tuple || kind == Kind::Bytes;
}
constexpr bool hasLength(Kind kind) { return kind >= Kind::Str && kind <= Kind::Bytes; }

constexpr bool isIterator(Kind kind) {
  return kind >= Kind::RangeIterator && kind <= Kind::ReversedListIterator;
}
constexpr bool isView(Kind kind) { return kind >= Kind::Keys && kind <= Kind::Items; }

/// Whether it is a sequence that a loop keeps as its iterator.
bool isWalkedByIndex(Kind kind);

constexpr bool walksContainer(Kind kind) {
  return (kind >= Kind::ListIterator && kind <= Kind::SetIterator) ||
         kind == Kind::ReversedListIterator;
}

/// The flag of a type that is this one's subclass, or itself: for List, Tuple, Dict and Str.
constexpr unsigned long subclassFlagOf(Kind kind) {
  if (kind == Kind::List || kind == Kind::Tuple) {
    return kind == Kind::List ? Py_TPFLAGS_LIST_SUBCLASS : Py_TPFLAGS_TUPLE_SUBCLASS;
  }
  return kind == Kind::Dict ? Py_TPFLAGS_DICT_SUBCLASS : Py_TPFLAGS_UNICODE_SUBCLASS;
}

/// It is equal to no other such string, and never freed.
inline bool isLastingName(PyObject* object) {
  return PyUnicode_CheckExact(object) &&
         PyUnicode_CHECK_INTERNED(object) >= SSTATE_INTERNED_IMMORTAL;
}

/// Other for null.
Kind kindOf(PyObject* object);
Kind kindOfInstances(const PyTypeObject* type);
/// Null for Other. For one of numpy's that is not there, a type that has no instances.
PyTypeObject* typeOf(Kind kind);
/// List, Tuple, Dict or Str for their subclasses too.
Kind baseKindOf(const PyTypeObject* type);
/// The built-in container that the class has this method from; else Other.
Kind inheritedKindOf(PyTypeObject* type, PyObject* name);
/// The kind whose length is where the class's instances keep theirs; Other if it takes a call.
Kind lengthKindOf(PyTypeObject* type);

/// The Kinds of up to four values.
struct Signature {
  static constexpr int kSize = 4;
  uint32_t key = 0;

  Kind operator[](int n) const { return static_cast<Kind>((key >> (8 * n)) % 256); }
  void set(int n, Kind kind) { key |= static_cast<uint32_t>(kind) << (8 * n); }
};

/// The arguments that came from a tuple and a dictionary, for one callee.
struct Spread {
  static constexpr int kMostPositional = 8;
  /// So many fit the smallest table.
  static constexpr int kMostNames = 5;
  /// For a name that goes to `**kwargs`.
  static constexpr int kNoParameter = 31;
  uint32_t key = 0;

  static Spread of(int positional, int names) {
    return {static_cast<uint32_t>(positional + (16 * names))};
  }
  [[nodiscard]] int positional() const { return static_cast<int>(key % 16); }
  [[nodiscard]] int names() const { return static_cast<int>(key / 16 % 8); }
  [[nodiscard]] int parameterOf(int n) const { return static_cast<int>((key >> shiftOf(n)) % 32); }
  void setParameter(int n, int parameter) { key |= static_cast<uint32_t>(parameter) << shiftOf(n); }

 private:
  static unsigned shiftOf(int n) { return 7 + (5 * n); }
};

/// A dictionary of few immortal names, none of which it has lost, has its size; any other nothing.
std::optional<int> sizeOfNamedDict(PyObject* object);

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
  /// It stored an int or a float.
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
  kSeenSpread = 1U << 17U,
  /// A call with stars had a dictionary.
  kSeenKeywords = 1U << 18U,
  /// An attribute took a hook of its owner's class, or took other code.
  kSeenHook = 1U << 19U,
  kSeenComputed = 1U << 20U,
  /// It bound a method.
  kSeenBinding = 1U << 21U,
  /// It called `len`, of an instance that `targets` has.
  kSeenLength = 1U << 22U,
  /// The receiver of a built-in method was of a subclass.
  kSeenSubclass = 1U << 23U,
  /// Arithmetic had an operand or a result of up to 128 bits, or had such a result.
  kSeenWide = 1U << 24U,
  kSeenWideResult = 1U << 25U,
};

/// A key of `targets`.
struct Target {
  enum Sort : uint8_t {
    /// `id` is a Function's index; the callable was the function, a method bound to it, or a
    /// `partial` of it. Or the operand was its generator.
    kFunction,
    kBoundMethod,
    kPartial,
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

// Values and the objects that they refer to.
#pragma once

#include <bit>
#include <cstdint>

enum Type : uint8_t { Nil, False, True, Closure, Class, Instance, Cell, Number };

struct Object;

/// A double, or else a NaN with a type in three spare bits and a pointer in the low 48.
struct Value {
  static constexpr uint64_t kBoxMask = 0x7ffc'0000'0000'0000;
  static constexpr int kPointerBits = 48;

  static constexpr uint64_t patternOf(Type type) {
    return kBoxMask | (uint64_t{type} & 3) << kPointerBits | uint64_t{type} >> 2 << 63;
  }
  static Value of(double number) { return {std::bit_cast<uint64_t>(number)}; }
  static Value of(bool truth) { return {patternOf(truth ? True : False)}; }
  static Value of(Type type, Object* object) {
    return {patternOf(type) | reinterpret_cast<uintptr_t>(object)};
  }

  [[nodiscard]] bool isNumber() const { return (bits & kBoxMask) != kBoxMask; }
  [[nodiscard]] bool is(Type type) const {
    return bits >> kPointerBits == patternOf(type) >> kPointerBits;
  }
  [[nodiscard]] bool isFalsy() const { return bits == patternOf(Nil) || bits == patternOf(False); }
  [[nodiscard]] double number() const { return std::bit_cast<double>(bits); }
  /// Null if it is none.
  [[nodiscard]] Object* object() const { return isNumber() ? nullptr : pointer(); }
  [[nodiscard]] Object* pointer() const {
    return reinterpret_cast<Object*>(bits & ((uint64_t{1} << kPointerBits) - 1));
  }

  uint64_t bits;
};

inline constexpr Value kNil{Value::patternOf(Nil)};

/// The header of an object. Its items follow it:
///
///   Type      Maker       Items
///   Closure   a Function  the cells that it has captured
///   Class     a Layout    its methods
///   Instance  its class   its fields
///   Cell      none        a variable that some closure has captured
struct Object {
  Value* items() { return reinterpret_cast<Value*>(this + 1); }

  Object* next = nullptr;
  Object* maker = nullptr;
  Type type = Nil;
  /// Always, for a Function or a Layout, which are not in the heap.
  bool isMarked = true;
  uint16_t size = 0;
#ifdef WITH_JIT
  uint32_t symbol = 0;
#endif
};

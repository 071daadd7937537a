// NaN-boxed values: a double is its own bits, and the other types hide in NaNs that arithmetic
// never produces, with a 16-bit prefix for the type and 48 bits of payload.
#pragma once

#include <bit>
#include <cstdint>

enum Type : uint8_t { Nil, Bool, Int, Array, Double };

struct ArrayObject;

struct Value {
  static constexpr int kPayloadBits = 48;
  static constexpr uint64_t kPayloadMask = (uint64_t{1} << kPayloadBits) - 1;
  /// That of nil. The one below it is the processor's own NaN.
  static constexpr uint64_t kFirstPrefix = 0xFFF9;

  static constexpr uint64_t prefixOf(Type type) { return (kFirstPrefix + type) << kPayloadBits; }
  static Value boxed(Type type, uint64_t payload) {
    return {prefixOf(type) | (payload & kPayloadMask)};
  }
  static Value of(double number) { return {std::bit_cast<uint64_t>(number)}; }
  static Value of(int32_t number) { return boxed(Int, number); }
  static Value of(bool truth) { return boxed(Bool, truth ? 1 : 0); }
  static Value of(ArrayObject* array) { return boxed(Array, reinterpret_cast<uintptr_t>(array)); }

  [[nodiscard]] bool is(Type wanted) const {
    return wanted == Double ? bits < prefixOf(Nil) : (bits & ~kPayloadMask) == prefixOf(wanted);
  }
  [[nodiscard]] Type type() const {
    return is(Double) ? Double : static_cast<Type>((bits >> kPayloadBits) - kFirstPrefix);
  }
  /// Sign-extended, which suits both integers and user addresses.
  [[nodiscard]] int64_t payload() const {
    return static_cast<int64_t>(bits << (64 - kPayloadBits)) >> (64 - kPayloadBits);
  }
  [[nodiscard]] double asDouble() const { return std::bit_cast<double>(bits); }

  uint64_t bits = prefixOf(Nil);
};

struct ArrayObject {
  int64_t size;
  Value* items;
};

void print(Value value);

// Python's values as native code holds them.
//
// A number that was loaded from the heap stays an Object until it is computed with, so that it
// keeps its identity. The result of arithmetic is unboxed until it is stored.
#pragma once

#include <bit>
#include <cstdint>

#include "clients/python/cpython.h"

namespace tierup::python {

/// Position is the instruction offset that some exception handlers keep on the stack.
enum class Leaf : uint8_t { Null, Int, Float, Object, Position };

using Leaves = uint32_t;
constexpr Leaves setOf(Leaf leaf) { return Leaves{1} << static_cast<unsigned>(leaf); }
inline constexpr Leaves kNull = setOf(Leaf::Null);
inline constexpr Leaves kInt = setOf(Leaf::Int);
inline constexpr Leaves kFloat = setOf(Leaf::Float);
inline constexpr Leaves kObject = setOf(Leaf::Object);
/// What a Python expression can give.
inline constexpr Leaves kPresent = kInt | kFloat | kObject;
inline constexpr Leaves kAny = kPresent | kNull | setOf(Leaf::Position);

/// An Object owns a reference, but copying a Value counts nothing.
struct Value {
  int64_t bits = 0;
  Leaf leaf = Leaf::Null;

  Value() = default;
  Value(int64_t payload, int64_t tag) : bits(payload), leaf(static_cast<Leaf>(tag)) {}
  Value(int64_t payload, Leaf tag) : bits(payload), leaf(tag) {}
  // By field: a 16-byte load of what native code has just stored in two parts would stall.
  Value(const Value& other) : bits(other.bits), leaf(other.leaf) {}  // NOLINT(*-equals-default)
  Value& operator=(const Value& other) {  // NOLINT(*-equals-default, *-self-assignment)
    bits = other.bits;
    leaf = other.leaf;
    return *this;
  }

  static Value of(PyObject* object) { return {reinterpret_cast<int64_t>(object), Leaf::Object}; }
  static Value ofOrNull(PyObject* object) { return object != nullptr ? of(object) : Value(); }
  static Value ofInt(int64_t number) { return {number, Leaf::Int}; }
  static Value ofFloat(double number) { return {std::bit_cast<int64_t>(number), Leaf::Float}; }
  static Value ofBool(bool truth) { return of(truth ? Py_True : Py_False); }

  /// As helpers take it, after the payload.
  [[nodiscard]] int64_t tag() const { return static_cast<int64_t>(leaf); }
  [[nodiscard]] bool isNull() const { return leaf == Leaf::Null; }
  [[nodiscard]] bool isObject() const { return leaf == Leaf::Object; }
  [[nodiscard]] bool isUnboxed() const { return leaf == Leaf::Int || leaf == Leaf::Float; }
  [[nodiscard]] PyObject* object() const { return reinterpret_cast<PyObject*>(bits); }
  [[nodiscard]] double real() const { return std::bit_cast<double>(bits); }
  [[nodiscard]] bool is(const PyObject* other) const { return isObject() && object() == other; }
  /// Null if it is no Python value.
  [[nodiscard]] PyTypeObject* type() const {
    if (isObject()) {
      return Py_TYPE(object());
    }
    return isUnboxed() ? (leaf == Leaf::Int ? &PyLong_Type : &PyFloat_Type) : nullptr;
  }
  /// The same value, with a reference of its own.
  [[nodiscard]] Value retained() const {
    if (isObject()) {
      Py_INCREF(object());
    }
    return *this;
  }
};
static_assert(sizeof(Value) == 16);

/// Stands for an int that is not one of the others that 64 bits hold.
inline constexpr int64_t kNoInt = INT64_MIN;

int64_t wideIntOf(PyObject* number);
/// Of an int or a bool.
inline int64_t intOf(PyObject* number) {
  return _PyLong_IsCompact(as<PyLongObject>(number))
             ? _PyLong_CompactValue(as<PyLongObject>(number))
             : wideIntOf(number);
}
/// kNoInt unless it is exactly an int.
inline int64_t intOf(const Value& value) {
  if (value.isObject() && PyLong_CheckExact(value.object())) {
    return intOf(value.object());
  }
  return value.leaf == Leaf::Int ? value.bits : kNoInt;
}
/// Of a value that is exactly a float.
inline double floatOf(const Value& value) {
  return value.isObject() ? PyFloat_AS_DOUBLE(value.object()) : value.real();
}
/// The value with this leaf, if it is a number of that type. Nothing is released.
inline Value unboxed(const Value& value, Leaf leaf) {
  if (leaf == Leaf::Float && value.type() == &PyFloat_Type) {
    return Value::ofFloat(floatOf(value));
  }
  const int64_t number = leaf == Leaf::Int ? intOf(value) : kNoInt;
  return number != kNoInt ? Value::ofInt(number) : value;
}

}  // namespace tierup::python

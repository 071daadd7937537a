// Writes strings and numbers into one new string, as f-strings, `format` and `%` do.
#pragma once

#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// How one part is written.
struct Style {
  /// An object is a string, an int, a float, a bool or None. A literal is a stretch of a string.
  enum Source : uint8_t { kObject, kInt, kFloat, kLiteral };
  enum Notation : uint8_t { kPlain, kHex, kCapitalHex, kFixed };
  enum Padding : uint16_t { kBefore, kAfter, kZeros };

  Source source = kObject;
  Notation notation = kPlain;
  Padding padding = kBefore;
  /// For a literal, these are its length and its start.
  uint16_t width = 0;
  uint16_t precision = 0;

  [[nodiscard]] int64_t word() const { return std::bit_cast<int64_t>(*this); }
};

/// Nothing unless it is a common specification, and one that this source has.
std::optional<Style> parseSpecification(PyObject* specification, Style::Source source);
/// Of the left side of `%`. Empty unless all its conversions are common ones.
std::vector<Style> parseTemplate(PyObject* text);
/// Whether a part of this source could stand for the object.
bool isWritable(PyObject* object, Style::Source source);

struct TextPart {
  Style style;
  /// An object's address, or a number's bits.
  int64_t value;
};
/// Native code fills these in for `joinParts`.
inline std::array<TextPart, 24> textParts;

/// Null if an object is not writable, or there is no memory. With `isFormatted`, the result is an
/// old string where that of `format` and `%` is.
PyObject* joinParts(int64_t count, int64_t isFormatted);
/// Always a new string.
PyObject* textOfInt(int64_t number, int64_t style);

}  // namespace tierup::python

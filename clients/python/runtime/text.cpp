#include "clients/python/runtime/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "clients/python/runtime/numbers.h"
#include "clients/python/runtime/reserve.h"
#include "clients/python/runtime/spares.h"

namespace tierup::python {
namespace {

constexpr int kUsualPrecision = 6;
constexpr int kGreatestPrecision = 20;
/// The digits of the greatest float, with a sign, a point and the greatest precision.
constexpr size_t kLongestNumber = 332;

bool take(std::string_view& text, char wanted) {
  const bool isThere = text.starts_with(wanted);
  text.remove_prefix(isThere ? 1 : 0);
  return isThere;
}

std::optional<uint8_t> takeNumber(std::string_view& text) {
  uint8_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) {
    return std::nullopt;
  }
  text.remove_prefix(end - text.begin());
  return number;
}

/// Takes `[0][width][.precision][letter]`, and gives the letter or 0. Nothing if they do not fit.
std::optional<char> takeLayout(std::string_view& text, Style& style, bool isAligned) {
  const bool hasZeros = take(text, '0');
  style.padding = hasZeros ? Style::kZeros : style.padding;
  style.width = takeNumber(text).value_or(0);
  const bool hasPoint = take(text, '.');
  style.precision = hasPoint ? takeNumber(text).value_or(UINT8_MAX) : kUsualPrecision;
  const char letter = text.empty() ? '\0' : text[0];
  const bool hasLetter = letter != '\0' && take(text, letter);
  if (letter == 'x' || letter == 'X') {
    style.notation = letter == 'x' ? Style::kHex : Style::kCapitalHex;
  } else if (letter == 'f') {
    style.notation = Style::kFixed;
  }
  const bool fits = !(hasZeros && (isAligned || letter == 's')) && (!hasPoint || letter == 'f') &&
                    style.precision <= kGreatestPrecision && (hasLetter || text.empty());
  return fits ? std::optional(letter) : std::nullopt;
}

std::optional<Style::Source> sourceOf(char letter) {
  if (letter == 'd' || letter == 'x' || letter == 'X') {
    return Style::kInt;
  }
  if (letter == 'f' || letter == 's') {
    return letter == 'f' ? Style::kFloat : Style::kObject;
  }
  return std::nullopt;
}

char* write(char* out, int64_t number, Style style) {
  constexpr int kHexadecimal = 16;
  if (style.notation == Style::kPlain) {
    return std::to_chars(out, out + kLongestNumber, number).ptr;
  }
  char* end = std::to_chars(out, out + kLongestNumber, number, kHexadecimal).ptr;
  if (style.notation == Style::kCapitalHex) {
    std::transform(out, end, out, [](char each) { return static_cast<char>(Py_TOUPPER(each)); });
  }
  return end;
}

char* write(char* out, double number, Style style) {
  using enum std::chars_format;
  char* limit = out + kLongestNumber;
  const double size = std::fabs(number);
  if (std::isnan(number)) {
    return std::to_chars(out, limit, size).ptr;
  }
  if (style.notation == Style::kFixed) {
    return std::to_chars(out, limit, number, fixed, style.precision).ptr;
  }
  if (size != 0 && (size < 1e-4 || size >= 1e16)) {
    return std::to_chars(out, limit, number, scientific).ptr;
  }
  char* end = std::to_chars(out, limit, number, fixed).ptr;
  return std::find(out, end, '.') != end ? end : std::copy_n(".0", 2, end);
}

/// A part's text, with no padding.
struct Piece {
  /// Null for a string that is not ASCII.
  const char* ascii;
  Py_ssize_t length;
};

/// A number goes to `scratch`, which moves past it. The length is negative if it is not writable.
Piece pieceOf(const TextPart& part, char*& scratch) {
  const Style style = part.style;
  auto* object = std::bit_cast<PyObject*>(part.value);
  const auto written = [&](auto number) {
    const char* start = std::exchange(scratch, write(scratch, number, style));
    return Piece{start, scratch - start};
  };
  switch (style.source) {
    case Style::kLiteral:
      return {charactersOf(object) + style.precision, style.width};
    case Style::kInt:
      return written(part.value);
    case Style::kFloat:
      return written(std::bit_cast<double>(part.value));
    case Style::kObject:
      break;
  }
  if (PyUnicode_CheckExact(object)) [[likely]] {
    return {PyUnicode_IS_COMPACT_ASCII(object) ? charactersOf(object) : nullptr,
            PyUnicode_GET_LENGTH(object)};
  }
  if (object == Py_None || PyBool_Check(object)) {
    const std::string_view truth = object == Py_True ? "True" : "False";
    const std::string_view name = object == Py_None ? "None" : truth;
    return {&name.front(), std::ssize(name)};
  }
  if (!isWritable(object, Style::kObject)) {
    return {nullptr, -1};
  }
  return PyFloat_CheckExact(object) ? written(PyFloat_AS_DOUBLE(object)) : written(intOf(object));
}

Py_ssize_t paddingOf(Piece piece, Style style) {
  return std::max<Py_ssize_t>(style.width - piece.length, 0);
}

template <typename Character>
Character* copyPiece(Character* out, Piece piece, const TextPart& part) {
  if (piece.ascii != nullptr) [[likely]] {
    return std::copy_n(piece.ascii, piece.length, out);
  }
  auto* string = std::bit_cast<PyObject*>(part.value);
  switch (PyUnicode_KIND(string)) {
    case PyUnicode_1BYTE_KIND:
      return std::copy_n(PyUnicode_1BYTE_DATA(string), piece.length, out);
    case PyUnicode_2BYTE_KIND:
      return std::copy_n(PyUnicode_2BYTE_DATA(string), piece.length, out);
    default:
      return std::copy_n(PyUnicode_4BYTE_DATA(string), piece.length, out);
  }
}

template <typename Character>
void copyPieces(Character* out, const Piece* pieces, std::span<const TextPart> parts) {
  for (const TextPart& part : parts) {
    Piece piece = *pieces++;
    const Py_ssize_t padding = paddingOf(piece, part.style);
    if (padding != 0 && part.style.padding == Style::kZeros && *piece.ascii == '-') {
      *out++ = '-';
      piece = {piece.ascii + 1, piece.length - 1};
    }
    if (padding != 0 && part.style.padding != Style::kAfter) {
      out = std::fill_n(out, padding, part.style.padding == Style::kZeros ? '0' : ' ');
    }
    out = copyPiece(out, piece, part);
    if (padding != 0 && part.style.padding == Style::kAfter) {
      out = std::fill_n(out, padding, ' ');
    }
  }
}

PyObject* join(std::span<const TextPart> parts, bool isFormatted) {
  // Not on the stack, which may be a small one.
  static std::array<char, textParts.size() * kLongestNumber> numbers;
  static std::array<Piece, textParts.size()> pieces;
  char* scratch = numbers.data();
  Py_ssize_t length = 0;
  Py_UCS4 greatest = 0;
  for (size_t n = 0; n < parts.size(); ++n) {
    pieces[n] = pieceOf(parts[n], scratch);
    if (pieces[n].length < 0) {
      return nullptr;
    }
    length += pieces[n].length + paddingOf(pieces[n], parts[n].style);
    if (pieces[n].ascii == nullptr) {
      greatest =
          std::max(greatest, PyUnicode_MAX_CHAR_VALUE(std::bit_cast<PyObject*>(parts[n].value)));
    }
  }
  if (isFormatted && parts.back().style.source == Style::kObject &&
      pieces[parts.size() - 1].length == length) {
    return withoutError(PyObject_Str(std::bit_cast<PyObject*>(parts.back().value)));
  }
  PyObject* text =
      greatest == 0 ? allocateAscii(length) : withoutError(PyUnicode_New(length, greatest));
  if (text == nullptr) {
    return nullptr;
  }
  if (PyUnicode_KIND(text) == PyUnicode_1BYTE_KIND) [[likely]] {
    copyPieces(PyUnicode_1BYTE_DATA(text), pieces.data(), parts);
  } else if (PyUnicode_KIND(text) == PyUnicode_2BYTE_KIND) {
    copyPieces(PyUnicode_2BYTE_DATA(text), pieces.data(), parts);
  } else {
    copyPieces(PyUnicode_4BYTE_DATA(text), pieces.data(), parts);
  }
  if (isFormatted && length == 1 && PyUnicode_KIND(text) == PyUnicode_1BYTE_KIND) {
    Py_SETREF(text, PyUnicode_FromOrdinal(*PyUnicode_1BYTE_DATA(text)));
  }
  return text;
}

}  // namespace

std::optional<Style> parseSpecification(PyObject* specification, Style::Source source) {
  std::string_view text = textOf(specification);
  Style style{.source = source,
              .padding = source == Style::kObject ? Style::kAfter : Style::kBefore};
  const bool isAligned = text.starts_with('<') || text.starts_with('>');
  if (isAligned) {
    style.padding = text[0] == '<' ? Style::kAfter : Style::kBefore;
  }
  const bool isEmpty = text.empty();
  text.remove_prefix(isAligned ? 1 : 0);
  const std::optional<char> letter = takeLayout(text, style, isAligned || source == Style::kObject);
  return !isEmpty && letter && text.empty() && (*letter == '\0' || sourceOf(*letter) == source)
             ? std::optional(style)
             : std::nullopt;
}

std::vector<Style> parseTemplate(PyObject* text) {
  const std::string_view whole = textOf(text);
  std::vector<Style> styles;
  for (std::string_view rest = whole; !rest.empty() && whole.size() <= UINT16_MAX;) {
    const size_t plain = std::min(rest.find('%'), rest.size());
    const bool isEscape = rest.substr(plain).starts_with("%%");
    if (plain != 0 || isEscape) {
      styles.push_back({.source = Style::kLiteral,
                        .width = static_cast<uint16_t>(plain + (isEscape ? 1 : 0)),
                        .precision = static_cast<uint16_t>(whole.size() - rest.size())});
      rest.remove_prefix(plain + (isEscape ? 2 : 0));
      continue;
    }
    rest.remove_prefix(1);
    Style style{.padding = take(rest, '-') ? Style::kAfter : Style::kBefore};
    const char letter = takeLayout(rest, style, style.padding == Style::kAfter).value_or('\0');
    const std::optional<Style::Source> source = sourceOf(letter == 'i' ? 'd' : letter);
    if (!source) {
      return {};
    }
    style.source = *source;
    styles.push_back(style);
  }
  styles.resize(styles.size() <= textParts.size() ? styles.size() : 0);
  return styles;
}

bool isWritable(PyObject* object, Style::Source source) {
  const bool isInt = exactIntOf(object) != kNoInt;
  if (source != Style::kObject) {
    return source == Style::kInt ? isInt : PyFloat_CheckExact(object);
  }
  return isInt || PyUnicode_CheckExact(object) || PyFloat_CheckExact(object) || object == Py_None ||
         PyBool_Check(object);
}

PyObject* joinParts(int64_t count, int64_t isFormatted) {
  return join(std::span(textParts).first(count), isFormatted != 0);
}

PyObject* textOfInt(int64_t number, int64_t style) {
  const TextPart part{std::bit_cast<Style>(style), number};
  return makeOrDropBallast([&] { return join({&part, 1}, false); });
}

}  // namespace tierup::python

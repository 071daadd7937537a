#include "clients/python/runtime/regexes.h"

#include <optional>

namespace tierup::python {
namespace {

using Word = uint32_t;

/// As `re._constants` numbers them. A skip counts from its own word.
enum Operator : uint8_t {
  kFailure = 0,
  kAssert = 4,
  kAssertNot = 5,
  kAt = 6,
  kBranch = 7,
  kCategory = 8,
  kBitmap = 9,
  kPagedBitmap = 10,
  kIn = 13,
  kInfo = 14,
  kJump = 15,
  kLiteral = 16,
  kMark = 17,
  kNotLiteral = 20,
  kNegate = 21,
  kRange = 22,
  kRepeat = 23,
  kRepeatOne = 24,
  kLazyRepeatOne = 26,
  kPossessiveRepeatOne = 29,
  kInAnyCase = 31,
  kLiteralAnyCase = 32,
  kInAnyUnicodeCase = 39,
  kLiteralAnyUnicodeCase = 40,
};

/// Categories come in pairs, of which the second is the negation.
std::optional<bool> isInCategory(Word category, Word c) {
  enum : uint8_t { kDigit, kSpace, kWord, kUnicodeDigit = 5, kUnicodeSpace, kUnicodeWord };
  const bool isNegated = category % 2 != 0;
  switch (category / 2) {
    case kDigit:
    case kUnicodeDigit:
      return (Py_ISDIGIT(c) != 0) != isNegated;
    case kSpace:
      return (Py_ISSPACE(c) != 0) != isNegated;
    case kUnicodeSpace:
      return (Py_UNICODE_ISSPACE(c) != 0) != isNegated;
    case kWord:
    case kUnicodeWord:
      return (Py_ISALNUM(c) != 0 || c == '_') != isNegated;
    default:
      return std::nullopt;
  }
}

bool mayBeInSet(const Word* set, Word c) {
  constexpr int kBitmapWords = 8;
  constexpr int kPageIndexWords = 64;
  const auto isInBitmap = [c](const Word* bits) { return ((bits[c / 32] >> (c % 32)) & 1U) != 0; };
  for (bool isNegated = false;;) {
    std::optional<bool> isMember = false;
    switch (*set++) {
      case kFailure:
        return isNegated;
      case kNegate:
        isNegated = !isNegated;
        break;
      case kLiteral:
        isMember = c == *set++;
        break;
      case kRange:
        isMember = set[0] <= c && c <= set[1];
        set += 2;
        break;
      case kCategory:
        isMember = isInCategory(*set++, c);
        break;
      case kBitmap:
        isMember = isInBitmap(set);
        set += kBitmapWords;
        break;
      case kPagedBitmap:
        isMember = isInBitmap(set + 1 + kPageIndexWords + (kBitmapWords * (set[1] % 256)));
        set += 1 + kPageIndexWords + (kBitmapWords * set[0]);
        break;
      default:
        return true;
    }
    if (isMember != false) {
      return !isMember || !isNegated;
    }
  }
}

/// Whether a match may start with an ASCII character, or be empty. What is not known may.
/// `steps` bounds the work, which empty alternatives would otherwise multiply.
bool mayStartWith(const Word* code, Word c, int& steps) {
  while (--steps >= 0) {
    switch (code[0]) {
      case kLiteral:
        return c == code[1];
      case kNotLiteral:
        return c != code[1];
      case kLiteralAnyCase:
      case kLiteralAnyUnicodeCase:
        return Py_TOLOWER(c) == code[1];
      case kIn:
        return mayBeInSet(code + 2, c);
      case kInAnyCase:
      case kInAnyUnicodeCase:
        return mayBeInSet(code + 2, Py_TOLOWER(c));
      case kMark:
      case kAt:
        code += 2;
        break;
      case kInfo:
      case kJump:
      case kAssert:
      case kAssertNot:
        code += 1 + code[1];
        break;
      case kBranch:
        for (++code; code[0] != 0; code += code[0]) {
          if (mayStartWith(code + 1, c, steps)) {
            return true;
          }
        }
        return false;
      case kRepeat:
      case kRepeatOne:
      case kLazyRepeatOne:
      case kPossessiveRepeatOne:
        // A skip, the fewest and the most times, and the item.
        if (const bool mayRepeat = mayStartWith(code + 4, c, steps); mayRepeat || code[2] > 0) {
          return mayRepeat;
        }
        code += code[1] + (code[0] == kRepeat ? 2 : 1);
        break;
      default:
        return true;
    }
  }
  return true;
}

}  // namespace

bool failsAtOnce(PyObject* pattern, std::span<const Value> arguments) {
  if (arguments.empty() || arguments.size() > 2 || arguments[0].type() != &PyUnicode_Type ||
      Py_TYPE(pattern)->tp_basicsize != sizeof(RegexPattern) ||
      as<RegexPattern>(pattern)->isForBytes != 0) {
    return false;
  }
  PyObject* text = arguments[0].object();
  const int64_t position = arguments.size() > 1 ? intOf(arguments[1]) : 0;
  if (position < 0 || position >= PyUnicode_GET_LENGTH(text)) {
    return false;
  }
  const Py_UCS4 first = PyUnicode_READ_CHAR(text, position);
  int steps = 200;
  return first < 128 && !mayStartWith(as<RegexPattern>(pattern)->code, first, steps);
}

}  // namespace tierup::python

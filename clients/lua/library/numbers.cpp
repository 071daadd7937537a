#include "clients/lua/library/numbers.h"

#include <langinfo.h>

#include <cfenv>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

namespace {

/// The C library follows the locale and the rounding mode, and <charconv> does not.
bool hasDefaultNumbers() {
  return std::string_view(nl_langinfo(RADIXCHAR)) == "." && std::fegetround() == FE_TONEAREST;
}

/// A format with no flag but `0`.
struct Format {
  explicit Format(const char* text) : isZeroPadded(text[1] == '0') {
    const auto number = [&] {
      int value = 0;
      for (++text; *text >= '0' && *text <= '9'; ++text) {
        value = (10 * value) + (*text - '0');
      }
      return value;
    };
    width = number();
    precision = *text == '.' ? std::optional(number()) : std::nullopt;
    conversion = text;
  }

  /// Lua limits the width to 99, and its buffers have room for that.
  int finish(char* buffer, const char* end) const {
    const auto length = static_cast<int>(end - buffer);
    if (length < width) {
      const int kept = isZeroPadded && *buffer == '-' ? 1 : 0;
      std::memmove(buffer + width - length + kept, buffer + kept, length - kept);
      std::memset(buffer + kept, isZeroPadded ? '0' : ' ', width - length);
    }
    buffer[std::max(length, width)] = '\0';
    return std::max(length, width);
  }

  bool isZeroPadded;
  int width;
  std::optional<int> precision;
  std::string_view conversion;
};

/// `%g` for a number that needs no rounding and no exponent. Null for any other.
char* writeShortFloat(char* buffer, double value, int precision) {
  if (precision > DBL_DIG || std::abs(value) < 1e-4 || std::abs(value) > 1e15) {
    return nullptr;
  }
  const auto [end, error] =
      std::to_chars(buffer, buffer + precision, value, std::chars_format::fixed);
  return error == std::errc() ? end : nullptr;
}

}  // namespace

int tierup_format_integer(char* buffer, size_t size, const char* format, long long value) {
  const Format parsed(format);
  char* const last = buffer + size - 1;
  if (!parsed.precision && parsed.conversion == "lld") {
    return parsed.finish(buffer, std::to_chars(buffer, last, value).ptr);
  }
  if (!parsed.precision && parsed.conversion == "llx") {
    return parsed.finish(buffer, std::to_chars(buffer, last, static_cast<uint64_t>(value), 16).ptr);
  }
  return std::snprintf(buffer, size, format, value);
}

int tierup_format_float(char* buffer, size_t size, const char* format, double value) {
  constexpr int kDefaultPrecision = 6;
  const Format parsed(format);
  if ((parsed.conversion == "g" || parsed.conversion == "f") && std::isfinite(value) &&
      hasDefaultNumbers()) {
    const int precision = parsed.precision.value_or(kDefaultPrecision);
    if (const char* end =
            parsed.conversion == "g" ? writeShortFloat(buffer, value, precision) : nullptr) {
      return parsed.finish(buffer, end);
    }
    const auto style =
        parsed.conversion == "g" ? std::chars_format::general : std::chars_format::fixed;
    const auto [end, error] = std::to_chars(buffer, buffer + size - 1, value, style, precision);
    if (error == std::errc()) {
      return parsed.finish(buffer, end);
    }
  }
  return std::snprintf(buffer, size, format, value);
}

double tierup_parse_float(const char* text, char** end) {
  const std::string_view whole(text);
  double value = 0;
  const auto [stop, error] = std::from_chars(whole.begin(), whole.end(), value);
  if (error != std::errc() || stop != whole.end() || !std::isnormal(value) ||
      !hasDefaultNumbers()) {
    return std::strtod(text, end);
  }
  *end = const_cast<char*>(stop);
  return value;
}

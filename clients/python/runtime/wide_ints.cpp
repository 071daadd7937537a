#include "clients/python/runtime/wide_ints.h"

#include <bit>

#include "clients/python/runtime/reserve.h"
#include "clients/python/runtime/spares.h"

namespace tierup::python {
namespace {

constexpr int kBits = 128;

std::optional<Wide> wideOf(PyObject* object) {
  const auto* number = as<PyLongObject>(object);
  const Py_ssize_t count = _PyLong_DigitCount(number);
  const digit* digits = number->long_value.ob_digit;
  constexpr int kWhole = kBits / PyLong_SHIFT;
  if (_PyLong_IsNegative(number) || count > kWhole + 1 ||
      (count > kWhole && digits[kWhole] >> (kBits % PyLong_SHIFT) != 0)) {
    return std::nullopt;
  }
  Wide wide = 0;
  for (Py_ssize_t n = count; n-- > 0;) {
    wide = (wide << PyLong_SHIFT) | digits[n];
  }
  return wide;
}

int widthOf(Wide number) {
  const auto high = static_cast<uint64_t>(number >> 64U);
  return static_cast<int>(high != 0 ? 64 + std::bit_width(high)
                                    : std::bit_width(static_cast<uint64_t>(number)));
}

std::optional<Wide> onlyIf(bool fits, Wide number) {
  return fits ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<Wide> operateOnWideInts(PyObject* left, PyObject* right, int64_t operation) {
  const std::optional<Wide> x = wideOf(left);
  const std::optional<Wide> y = wideOf(right);
  if (!x || !y) {
    return std::nullopt;
  }
  switch (operation) {
    case NB_ADD:
      return onlyIf(*x + *y >= *x, *x + *y);
    case NB_SUBTRACT:
      return onlyIf(*x >= *y, *x - *y);
    case NB_MULTIPLY:
      return onlyIf(widthOf(*x) + widthOf(*y) <= kBits, *x * *y);
    case NB_AND:
      return *x & *y;
    case NB_OR:
      return *x | *y;
    case NB_XOR:
      return *x ^ *y;
    case NB_LSHIFT:
      return onlyIf(*y < static_cast<Wide>(kBits - widthOf(*x)), *x << (*y % kBits));
    case NB_RSHIFT:
      return onlyIf(*y < kBits, *x >> (*y % kBits));
    case NB_REMAINDER:
      return *y != 0 && *x >= *y ? std::optional(*x % *y) : std::nullopt;
    default:
      return std::nullopt;
  }
}

PyObject* newWideInt(Wide number) {
  const int count = (widthOf(number) + PyLong_SHIFT - 1) / PyLong_SHIFT;
  if (count <= 1) {
    return PyLong_FromLong(static_cast<long>(number));
  }
  auto* made = as<PyLongObject>(allocateInt(count));
  if (made == nullptr) {
    return PyErr_NoMemory();
  }
  _PyLong_SetSignAndDigitCount(made, 1, count);
  digit* digits = made->long_value.ob_digit;
  for (int n = 0; n < count; ++n, number >>= PyLong_SHIFT) {
    digits[n] = static_cast<digit>(number) & PyLong_MASK;
  }
  return as(made);
}

int64_t lowHalfOf(PyObject* number) { return static_cast<int64_t>(wideOf(number).value_or(0)); }

int64_t highHalfOf(PyObject* number) {
  const std::optional<Wide> wide = wideOf(number);
  return wide ? static_cast<int64_t>(*wide >> 64U) : kNoHalf;
}

PyObject* joinHalves(uint64_t low, uint64_t high) {
  return makeOrDropBallast([&] { return withoutError(newWideInt((Wide{high} << 64U) | low)); });
}

uint64_t wideRemainder(uint64_t low, uint64_t high, uint64_t divisor) {
  return static_cast<uint64_t>(((Wide{high} << 64U) | low) % divisor);
}

}  // namespace tierup::python

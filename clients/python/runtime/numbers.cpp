#include "clients/python/runtime/numbers.h"

#include <bit>
#include <cmath>
#include <span>

#include "clients/python/runtime/reserve.h"
#include "clients/python/runtime/spares.h"
#include "clients/python/runtime/state.h"

namespace tierup::python {
namespace {

void setDigits(PyObject* object, int64_t number) {
  _PyLongValue& value = as<PyLongObject>(object)->long_value;
  digit* digits = value.ob_digit;
  uintptr_t count = 0;
  for (uint64_t rest = number < 0 ? 0 - static_cast<uint64_t>(number) : number; rest != 0;
       rest >>= PyLong_SHIFT) {
    digits[count++] = rest & PyLong_MASK;
  }
  value.lv_tag = (count << _PyLong_NON_SIZE_BITS) | (number < 0 ? SIGN_NEGATIVE : 0);
}

[[gnu::noinline]] PyObject* newInt(int64_t number, int64_t count, PyObject* donor) {
  const uint64_t magnitude = number < 0 ? 0 - static_cast<uint64_t>(number) : number;
  const int digits = (std::bit_width(magnitude) + PyLong_SHIFT - 1) / PyLong_SHIFT;
  PyObject* object = nullptr;
  if (donor != nullptr && Py_REFCNT(donor) == 1 && PyLong_CheckExact(donor) &&
      _PyLong_DigitCount(as<PyLongObject>(donor)) == digits) {
    object = Py_NewRef(donor);
  } else {
    object = allocateInt(digits);
    object = object != nullptr ? object : takeReservedNumber(&PyLong_Type);
  }
  setDigits(object, number);
  object->ob_refcnt += count - 1;
  return object;
}

PyObject* intAnywhere(int64_t number, int64_t count, PyObject* donor) {
  PyObject* object = nullptr;
  if (number > -static_cast<int64_t>(PyLong_BASE) && number < PyLong_BASE) {
    const bool isReused = donor != nullptr && Py_REFCNT(donor) == 1 && PyLong_CheckExact(donor) &&
                          _PyLong_IsCompact(as<PyLongObject>(donor));
    object = isReused ? Py_NewRef(donor) : takeSpare(spares().ints);
  }
  if (object == nullptr) {
    return newInt(number, count, donor);
  }
  _PyLongValue& value = as<PyLongObject>(object)->long_value;
  value.lv_tag = (1U << _PyLong_NON_SIZE_BITS) | (number < 0 ? SIGN_NEGATIVE : 0);
  value.ob_digit[0] = static_cast<digit>(std::abs(number));
  object->ob_refcnt += count - 1;
  return object;
}

PyObject* floatAnywhere(double number, int64_t count) {
  PyObject* object = takeSpare(spares().floats);
  object = object != nullptr ? object : PyFloat_FromDouble(number);
  object = object != nullptr ? object : takeReservedNumber(&PyFloat_Type);
  as<PyFloatObject>(object)->ob_fval = number;
  object->ob_refcnt += count - 1;
  return object;
}

/// A number whose `id` the program has. Once it has died and its block has come our way, the entry
/// holds a number there, so that the block is passed over only once.
struct AskedId {
  PyObject* address = nullptr;
  bool isHeld = false;
};

/// By address. Each set has its last few, the latest first, which makes some thousands in all.
std::array<std::array<AskedId, 8>, 1021> askedIds;

auto& askedIdsLike(const PyObject* object) {
  return askedIds[reinterpret_cast<uintptr_t>(object) % askedIds.size()];
}

template <typename Make>
[[gnu::noinline]] PyObject* makeApart(const Make& make, int64_t count) {
  for (;;) {
    PyObject* object = make();
    auto& set = askedIdsLike(object);
    auto* asked = std::ranges::find(set, object, &AskedId::address);
    if (asked == set.end()) {
      object->ob_refcnt += count - 1;
      return object;
    }
    asked->isHeld = true;
  }
}

/// The quotient is rounded down, and the remainder has the divisor's sign.
double divide(double x, double y, bool wantsRemainder) {
  const double rest = std::fmod(x, y);
  const bool overshoots = rest != 0 && (y < 0) != (rest < 0);
  if (wantsRemainder) {
    return rest == 0 ? std::copysign(0.0, y) : rest + (overshoots ? y : 0.0);
  }
  const double quotient = ((x - rest) / y) - (overshoots ? 1 : 0);
  if (quotient == 0) {
    return std::copysign(0.0, x / y);
  }
  const double whole = std::floor(quotient);
  return quotient - whole > 0.5 ? whole + 1 : whole;
}

}  // namespace

int64_t wideIntOf(PyObject* number) {
  const _PyLongValue& value = as<PyLongObject>(number)->long_value;
  const Py_ssize_t digits = _PyLong_DigitCount(as<PyLongObject>(number));
  const digit* parts = value.ob_digit;
  if (value.lv_tag == 2U << _PyLong_NON_SIZE_BITS) [[likely]] {
    return (int64_t{parts[1]} << PyLong_SHIFT) | parts[0];
  }
  if (digits > 3 || (digits == 3 && (parts[2] >> (63 - (2 * PyLong_SHIFT))) != 0)) {
    return kNoInt;
  }
  int64_t magnitude = 0;
  for (Py_ssize_t n = digits; n-- > 0;) {
    magnitude = (magnitude << PyLong_SHIFT) | parts[n];
  }
  return _PyLong_IsNegative(as<PyLongObject>(number)) ? -magnitude : magnitude;
}

PyObject* makeInt(int64_t number, int64_t count, PyObject* donor) {
  if (number >= kLeastSmallInt && number <= kGreatestSmallInt) {
    return smallInt(number);
  }
  return state.hasAskedId ? makeApart([=] { return intAnywhere(number, 1, nullptr); }, count)
                          : intAnywhere(number, count, donor);
}

PyObject* makeFloat(double number, int64_t count) {
  return state.hasAskedId ? makeApart([=] { return floatAnywhere(number, 1); }, count)
                          : floatAnywhere(number, count);
}

void noteIdOf(PyObject* object) {
  if ((!PyLong_CheckExact(object) && !PyFloat_CheckExact(object)) || _Py_IsImmortal(object)) {
    return;
  }
  state.hasAskedId = true;
  auto& set = askedIdsLike(object);
  auto* asked = std::ranges::find(set.begin(), set.end() - 1, object, &AskedId::address);
  if (asked->isHeld) {
    Py_DECREF(asked->address);
  }
  std::shift_right(set.begin(), asked + 1, 1);
  set[0] = {object};
}

void freeHeldNumbers() {
  if (!state.hasAskedId) {
    return;
  }
  for (auto& set : askedIds) {
    for (AskedId& asked : set) {
      if (std::exchange(asked.isHeld, false)) {
        Py_DECREF(asked.address);
      }
    }
  }
}

double applyMath(int64_t function, double x, double y) {
  switch (static_cast<MathFunction>(function)) {
    case MathFunction::Sin:
      return std::sin(x);
    case MathFunction::Cos:
      return std::cos(x);
    case MathFunction::Exp:
      return std::exp(x);
    case MathFunction::Log:
      return std::log(x);
    case MathFunction::Hypotenuse:
      return std::hypot(x, y);
    case MathFunction::Power:
      return std::pow(x, y);
    default:
      return divide(x, y, static_cast<MathFunction>(function) == MathFunction::Modulo);
  }
}

}  // namespace tierup::python

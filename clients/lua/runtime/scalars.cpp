#include "clients/lua/runtime/scalars.h"

#include <cfloat>
#include <cmath>

#include "clients/lua/vm/types.h"

namespace tierup::lua {
namespace {

Table* metatableOf(const TValue& value) {
  return ttistable(&value) ? hvalue(&value)->metatable : uvalue(&value)->metatable;
}

/// Every whole number below it is a double.
constexpr double kExactLimit = 0x1p53;

/// 0 unless it is whole, positive and below kExactLimit.
uint64_t asCount(double number) {
  const int64_t whole = number > 0 && number < kExactLimit ? static_cast<int64_t>(number) : 0;
  return static_cast<double>(whole) == number ? whole : 0;
}

}  // namespace

double floatModulo(double dividend, double divisor) {
  return luaV_modf(nullptr, dividend, divisor);
}

// Code that also runs on Lua 5.1 does its shifts with `^`. Exact results need no libm.
double power(double base, double exponent) {
  if (base == 2 && exponent >= 0 && exponent < DBL_MANT_DIG) {
    if (const auto times = static_cast<int>(exponent); times == exponent) {
      return static_cast<double>(int64_t{1} << times);
    }
  }
  if (uint64_t times = asCount(exponent);
      times != 0 && times < DBL_MANT_DIG && asCount(base) != 0) {
    double result = 1;
    for (double square = base; times != 0; times >>= 1U, square *= square) {
      result *= times % 2 != 0 ? square : 1;
    }
    if (result < kExactLimit) {
      return result;
    }
  }
  return luai_numpow(nullptr, base, exponent);
}

double applyMath(int64_t function, double argument) {
  switch (static_cast<MathFunction>(function)) {
    case MathFunction::Sin:
      return std::sin(argument);
    case MathFunction::Cos:
      return std::cos(argument);
    case MathFunction::Tan:
      return std::tan(argument);
    case MathFunction::Asin:
      return std::asin(argument);
    case MathFunction::Acos:
      return std::acos(argument);
    case MathFunction::Atan: {
      // Not a constant, or the C compiler would call atan, which may round differently.
      const volatile double one = 1;
      return std::atan2(argument, one);
    }
    case MathFunction::Exp:
      return std::exp(argument);
    case MathFunction::Log:
      break;
  }
  return std::log(argument);
}

bool isOrdered(lua_State* L, int64_t left, int64_t leftTag, int64_t right, int64_t rightTag,
               int64_t orEqual) {
  const TValue a = makeValue(left, leftTag);
  const TValue b = makeValue(right, rightTag);
  return (orEqual != 0 ? luaV_lessequal(L, &a, &b) : luaV_lessthan(L, &a, &b)) != 0;
}

int64_t compareValues(lua_State* L, int64_t left, int64_t leftTag, int64_t right,
                      int64_t rightTag) {
  const TValue a = makeValue(left, leftTag);
  const TValue b = makeValue(right, rightTag);
  if (luaV_rawequalobj(&a, &b) != 0) {
    return static_cast<int64_t>(Comparison::Equal);
  }
  const bool mayHaveHandler = leftTag == rightTag && (ttistable(&a) || ttisfulluserdata(&a));
  const bool hasHandler = mayHaveHandler && (fasttm(L, metatableOf(a), TM_EQ) != nullptr ||
                                             fasttm(L, metatableOf(b), TM_EQ) != nullptr);
  return static_cast<int64_t>(hasHandler ? Comparison::NeedsHandler : Comparison::Different);
}

}  // namespace tierup::lua

#include "clients/lua/runtime/scalars.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "clients/lua/runtime/allocation.h"
#include "clients/lua/types.h"

namespace tierup::lua {
namespace {

TString* newString(lua_State* L, const char* bytes, size_t length) {
  global_State* g = G(L);
  // Most short strings exist already, and finding one needs no protection.
  if (length <= LUAI_MAXSHORTLEN) {
    const unsigned hash = luaS_hash(bytes, length, g->seed);
    for (TString* s = g->strt.hash[lmod(hash, g->strt.size)]; s != nullptr; s = s->u.hnext) {
      if (s->hash == hash && s->shrlen == length && !isdead(g, s) &&
          (length == 1 ? *getstr(s) == *bytes : std::memcmp(getstr(s), bytes, length) == 0)) {
        return s;
      }
    }
  }
  TString* string = nullptr;
  tryWithoutCollecting(L, [&] { string = luaS_newlstr(L, bytes, length); });
  return string;
}

Table* metatableOf(const TValue& value) {
  return ttistable(&value) ? hvalue(&value)->metatable : uvalue(&value)->metatable;
}

}  // namespace

double floatModulo(double dividend, double divisor) {
  return luaV_modf(nullptr, dividend, divisor);
}

double power(double base, double exponent) { return luai_numpow(nullptr, base, exponent); }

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

TString* substring(lua_State* L, TString* string, int64_t first, int64_t last) {
  const auto length = static_cast<int64_t>(tsslen(string));
  const int64_t start = first < 0 ? std::max<int64_t>(length + first, 0) : first - (first > 0);
  const int64_t end = last < 0 ? length + last + 1 : std::min(last, length);
  return start < end ? newString(L, getstr(string) + start, end - start) : newString(L, "", 0);
}

TString* character(lua_State* L, int64_t code) {
  const char byte = static_cast<char>(code);
  return newString(L, &byte, 1);
}

}  // namespace tierup::lua

// The operations on numbers and strings that native code calls. None collects, raises an error or
// runs Lua code. A value is passed as its payload and its tag.
#pragma once

#include <cstdint>

#include "clients/lua/lua_core.h"

namespace tierup::lua {

double floatModulo(double dividend, double divisor);
double power(double base, double exponent);

enum class MathFunction : uint8_t { Sin, Cos, Tan, Asin, Acos, Atan, Exp, Log };
double applyMath(int64_t function, double argument);

/// `<`, or `<=`, on two numbers or two strings.
bool isOrdered(lua_State* L, int64_t left, int64_t leftTag, int64_t right, int64_t rightTag,
               int64_t orEqual);

enum class Comparison : uint8_t { Different, Equal, NeedsHandler };
/// `==`, as a Comparison.
int64_t compareValues(lua_State* L, int64_t left, int64_t leftTag, int64_t right, int64_t rightTag);

/// string.sub and string.char. Null if memory is short.
TString* substring(lua_State* L, TString* string, int64_t first, int64_t last);
TString* character(lua_State* L, int64_t code);

}  // namespace tierup::lua

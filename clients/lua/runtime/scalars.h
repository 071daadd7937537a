// The arithmetic and comparisons that native code calls. None collects, raises an error or
// runs Lua code. A value is passed as its payload and its tag.
#pragma once

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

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

}  // namespace tierup::lua

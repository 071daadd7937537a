// The library functions that translations do in place.
#pragma once

#include <cstdint>
#include <optional>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

// Name, library, field, and how many leading arguments its translation is specialised on.
#define TIERUP_BUILTINS(X)                 \
  X(Assert, "_G", "assert", 0)             \
  X(GetMetatable, "_G", "getmetatable", 1) \
  X(Ipairs, "_G", "ipairs", 0)             \
  X(IpairsStep, "_G", "ipairs step", 2)    \
  X(Next, "_G", "next", 0)                 \
  X(Pairs, "_G", "pairs", 0)               \
  X(Pcall, "_G", "pcall", 0)               \
  X(RawEqual, "_G", "rawequal", 0)         \
  X(RawGet, "_G", "rawget", 0)             \
  X(RawLen, "_G", "rawlen", 1)             \
  X(Select, "_G", "select", 1)             \
  X(SetMetatable, "_G", "setmetatable", 2) \
  X(ToNumber, "_G", "tonumber", 1)         \
  X(Type, "_G", "type", 0)                 \
  X(Xpcall, "_G", "xpcall", 0)             \
  X(Abs, "math", "abs", 1)                 \
  X(Acos, "math", "acos", 1)               \
  X(Asin, "math", "asin", 1)               \
  X(Atan, "math", "atan", 1)               \
  X(Ceil, "math", "ceil", 1)               \
  X(Cos, "math", "cos", 1)                 \
  X(Exp, "math", "exp", 1)                 \
  X(Floor, "math", "floor", 1)             \
  X(Log, "math", "log", 1)                 \
  X(Max, "math", "max", 3)                 \
  X(Min, "math", "min", 3)                 \
  X(Sin, "math", "sin", 1)                 \
  X(Sqrt, "math", "sqrt", 1)               \
  X(Tan, "math", "tan", 1)                 \
  X(ToInteger, "math", "tointeger", 1)     \
  X(Byte, "string", "byte", 3)             \
  X(Char, "string", "char", 1)             \
  X(Len, "string", "len", 1)               \
  X(Sub, "string", "sub", 3)               \
  X(Insert, "table", "insert", 0)          \
  X(Remove, "table", "remove", 0)          \
  X(Unpack, "table", "unpack", 3)          \
  X(Yield, "coroutine", "yield", 0)        \
  X(ToString, "_G", "tostring", 0)         \
  X(Find, "string", "find", 0)             \
  X(Format, "string", "format", 0)         \
  X(Gsub, "string", "gsub", 0)             \
  X(Match, "string", "match", 0)           \
  X(Concat, "table", "concat", 0)

enum class Builtin : uint8_t {
#define TIERUP_BUILTIN_NAME(name, ...) name,
  TIERUP_BUILTINS(TIERUP_BUILTIN_NAME)
#undef TIERUP_BUILTIN_NAME
};

/// Whether its translation may come to a real call whatever the types.
inline bool makesText(Builtin builtin) { return builtin >= Builtin::ToString; }

/// Known by address, so it does not matter where the program keeps the function.
std::optional<Builtin> builtinOf(const TValue* value);
lua_CFunction functionOf(Builtin builtin);
int typedArgumentsOf(Builtin builtin);

}  // namespace tierup::lua

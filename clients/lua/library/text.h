// Finding and joining strings.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

inline std::string_view textOf(const TString* string) { return {getstr(string), tsslen(string)}; }

/// Null if no such short string exists.
TString* findString(const global_State* g, const char* bytes, size_t length);

inline constexpr size_t kLongestInteger = 20;

/// Whether it is a string or an integer, and has no `__tostring`.
bool isPlainText(const global_State* g, const TValue* value);
/// Whether `string.format` makes just its text of it.
inline bool isPlainItem(const global_State* g, char conversion, const TValue* value) {
  return conversion == 's' ? isPlainText(g, value) : conversion == 'd' && ttisinteger(value);
}
/// Of a string or an integer. Gives the end.
char* appendPlainText(char* to, const TValue& value);

/// Nothing unless each of the values, of which there is at least one, is a string or an integer.
std::optional<size_t> joinedLength(std::span<const TValue> values, std::string_view separator);
/// With no more elements, the lengths of strings that exist cannot add up to an overflow.
inline constexpr size_t kMostJoinedElements = size_t{1} << 24U;
inline constexpr size_t kMostJoinedBytes = size_t{1} << 30U;
/// It allocates as Lua does. `length` is their joinedLength.
TString* join(lua_State* L, std::span<const TValue> values, std::string_view separator,
              size_t length);

}  // namespace tierup::lua

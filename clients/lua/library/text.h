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

/// Nothing unless each of the values, of which there is at least one, is a string or an integer.
std::optional<size_t> joinedLength(std::span<const TValue> values, std::string_view separator);
/// It allocates as Lua does. `length` is their joinedLength.
TString* join(lua_State* L, std::span<const TValue> values, std::string_view separator,
              size_t length);

}  // namespace tierup::lua

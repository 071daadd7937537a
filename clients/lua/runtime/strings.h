// The strings that native code makes. None of these collects, raises an error or runs Lua code,
// and each gives null if memory is short.
#pragma once

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// From offset `start` up to `end`.
TString* partOf(lua_State* L, TString* string, int64_t start, int64_t end);
TString* substring(lua_State* L, TString* string, int64_t first, int64_t last);
/// Also puts it in the JIT's `characters`.
TString* character(lua_State* L, int64_t code);
/// Joins the first of the state's `operands`. Null too unless each is a string or a number.
TString* concatenate(lua_State* L, int64_t count);

// These also give null for what they leave to the real function.

/// `tostring`, of a string or an integer.
TString* plainText(lua_State* L, int64_t value, int64_t valueTag);
/// `table.concat` of a whole array. The separator may be null.
TString* joinArray(lua_State* L, Table* table, TString* separator);
/// `string.format` of the first of the state's `operands`, with only `%s`, `%d` and `%%`.
TString* formatPlainly(lua_State* L, int64_t count);
/// Whether a format has no other conversion.
bool isPlainFormat(const TString* format);

}  // namespace tierup::lua

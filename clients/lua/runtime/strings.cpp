#include "clients/lua/runtime/strings.h"

#include <algorithm>
#include <span>

#include "clients/lua/library/text.h"
#include "clients/lua/memory/allocation.h"
#include "clients/lua/runtime/workspace.h"

namespace tierup::lua {
namespace {

/// `make` allocates at most one string, of this length.
template <typename Make>
TString* tryToMake(lua_State* L, size_t length, const Make& make) {
  const global_State* g = G(L);
  if (g->strt.nuse < g->strt.size && tierup_pool_has(g->pool, sizelstring(length)) != 0) {
    return make();
  }
  TString* string = nullptr;
  tryWithoutCollecting(L, [&] { string = make(); });
  return string;
}

TString* newString(lua_State* L, const char* bytes, size_t length) {
  return tryToMake(L, length, [&] { return luaS_newlstr(L, bytes, length); });
}

}  // namespace

TString* substring(lua_State* L, TString* string, int64_t first, int64_t last) {
  const auto length = static_cast<int64_t>(tsslen(string));
  const int64_t start = first < 0 ? std::max<int64_t>(length + first, 0) : first - (first > 0);
  const int64_t end = last < 0 ? length + last + 1 : std::min(last, length);
  if (start + 1 == end) {
    return character(L, static_cast<uint8_t>(getstr(string)[start]));
  }
  return start < end ? newString(L, getstr(string) + start, end - start) : newString(L, "", 0);
}

TString* character(lua_State* L, int64_t code) {
  TString*& known = G(L)->jit->characters[code];
  if (known == nullptr) {
    const char byte = static_cast<char>(code);
    known = newString(L, &byte, 1);
  }
  return known;
}

TString* concatenate(lua_State* L, int64_t count) {
  const std::span operands = std::span(G(L)->jit->operands).first(count);
  for (TValue& operand : operands) {
    if (ttisfloat(&operand) && !tryWithoutCollecting(L, [&] { luaO_tostring(L, &operand); })) {
      return nullptr;
    }
  }
  const std::optional<size_t> length = joinedLength(operands, {});
  if (!length) {
    return nullptr;
  }
  // Lua does not copy a string to add nothing to it.
  for (const TValue& operand : operands) {
    if (ttisstring(&operand) && tsslen(tsvalue(&operand)) == *length) {
      return tsvalue(&operand);
    }
  }
  return tryToMake(L, *length, [&] { return join(L, operands, {}, *length); });
}

}  // namespace tierup::lua

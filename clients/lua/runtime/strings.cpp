#include "clients/lua/runtime/strings.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "clients/lua/library/text.h"
#include "clients/lua/memory/allocation.h"
#include "clients/lua/runtime/workspace.h"
#include "clients/lua/vm/types.h"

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

TString* tryToJoin(lua_State* L, std::span<const TValue> values, std::string_view separator) {
  const std::optional<size_t> length = joinedLength(values, separator);
  return length && *length <= kMostJoinedBytes
             ? tryToMake(L, *length, [&] { return join(L, values, separator, *length); })
             : nullptr;
}

}  // namespace

TString* substring(lua_State* L, TString* string, int64_t first, int64_t last) {
  const auto length = static_cast<int64_t>(tsslen(string));
  const int64_t start = first < 0 ? std::max<int64_t>(length + first, 0) : first - (first > 0);
  const int64_t end = last < 0 ? length + last + 1 : std::min(last, length);
  return partOf(L, string, start, end);
}

TString* partOf(lua_State* L, TString* string, int64_t start, int64_t end) {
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

TString* plainText(lua_State* L, int64_t value, int64_t valueTag) {
  const TValue given = makeValue(value, valueTag);
  if (!isPlainText(G(L), &given)) {
    return nullptr;
  }
  return ttisstring(&given) ? tsvalue(&given) : tryToJoin(L, {&given, 1}, {});
}

TString* joinArray(lua_State* L, Table* table, TString* separator) {
  if (table->metatable != nullptr) {
    return nullptr;
  }
  const lua_Unsigned length = luaH_getn(table);
  if (length == 0) {
    return newString(L, "", 0);
  }
  // Past the limit, an access may move it.
  return length <= std::min<size_t>(table->alimit, kMostJoinedElements)
             ? tryToJoin(L, {table->array, length}, separator != nullptr ? textOf(separator) : "")
             : nullptr;
}

TString* formatPlainly(lua_State* L, int64_t count) {
  const std::span operands = std::span(G(L)->jit->operands).first(count);
  std::array<char, 512> buffer;  // NOLINT(*-member-init)
  char* to = buffer.data();
  const auto hasRoom = [&](size_t length) { return std::cmp_less(length, buffer.end() - to); };
  const std::string_view format = textOf(tsvalue(operands.data()));
  size_t next = 1;
  for (const char* at = format.begin(); at != format.end(); ++at) {
    const bool isEscape = *at == '%';
    // The text ends in a zero.
    at += isEscape ? 1 : 0;
    if (!isEscape || *at == '%') {
      if (!hasRoom(1)) {
        return nullptr;
      }
      *to++ = *at;
      continue;
    }
    const TValue* value = next < operands.size() ? &operands[next++] : nullptr;
    if (value == nullptr || !isPlainItem(G(L), *at, value) ||
        !hasRoom(ttisstring(value) ? tsslen(tsvalue(value)) : kLongestInteger)) {
      return nullptr;
    }
    to = appendPlainText(to, *value);
  }
  return newString(L, buffer.data(), to - buffer.data());
}

bool isPlainFormat(const TString* format) {
  const std::string_view text = textOf(format);
  for (size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 2)) {
    if (const char conversion = getstr(format)[at + 1];
        conversion != 's' && conversion != 'd' && conversion != '%') {
      return false;
    }
  }
  return true;
}

}  // namespace tierup::lua

#include "clients/lua/library/text.h"

#include <array>
#include <charconv>
#include <cstring>
#include <utility>

namespace tierup::lua {
namespace {

size_t lengthOfInteger(lua_Integer integer) {
  size_t length = integer < 0 ? 2 : 1;
  for (; integer <= -10 || integer >= 10; integer /= 10) {
    ++length;
  }
  return length;
}

char* append(char* to, std::string_view text) {
  // Many are single characters, or nothing, and need no call.
  if (text.size() > 1) {
    std::memcpy(to, text.data(), text.size());
  } else if (!text.empty()) {
    *to = text[0];
  }
  return to + text.size();
}

void copyJoined(char* to, std::span<const TValue> values, std::string_view separator) {
  for (const TValue& value : values) {
    to = &value != values.data() ? append(to, separator) : to;
    to = appendPlainText(to, value);
  }
}

/// For a string or a number.
bool lacksToString(const global_State* g, int type) {
  return g->mt[type] == nullptr || isempty(luaH_getshortstr(g->mt[type], g->to_string_name));
}

}  // namespace

bool isPlainText(const global_State* g, const TValue* value) {
  return (ttisinteger(value) || ttisstring(value)) && lacksToString(g, ttype(value));
}

char* appendPlainText(char* to, const TValue& value) {
  return ttisstring(&value) ? append(to, textOf(tsvalue(&value)))
                            : std::to_chars(to, to + kLongestInteger, ivalue(&value)).ptr;
}

TString* findString(const global_State* g, const char* bytes, size_t length) {
  const unsigned hash = luaS_hash(bytes, length, g->seed);
  TString* s = g->strt.hash[lmod(hash, g->strt.size)];
  while (s != nullptr && (isdead(g, s) || std::string_view(getstr(s), s->shrlen) !=
                                              std::string_view(bytes, length))) {
    s = s->u.hnext;
  }
  return s;
}

std::optional<size_t> joinedLength(std::span<const TValue> values, std::string_view separator) {
  size_t length = (values.size() - 1) * separator.size();
  for (const TValue& value : values) {
    if (!ttisstring(&value) && !ttisinteger(&value)) {
      return std::nullopt;
    }
    length += ttisstring(&value) ? tsslen(tsvalue(&value)) : lengthOfInteger(ivalue(&value));
  }
  return length;
}

TString* join(lua_State* L, std::span<const TValue> values, std::string_view separator,
              size_t length) {
  if (length <= LUAI_MAXSHORTLEN) {
    std::array<char, LUAI_MAXSHORTLEN> buffer;  // NOLINT(*-member-init)
    copyJoined(buffer.data(), values, separator);
    return luaS_newlstr(L, buffer.data(), length);
  }
  TString* string = luaS_createlngstrobj(L, length);
  copyJoined(getstr(string), values, separator);
  return string;
}

}  // namespace tierup::lua

using namespace tierup::lua;

int tierup_join_elements(lua_State* L, long long first, long long last, const char* separator,
                         size_t separatorLength) {
  const TValue* table = s2v(L->ci->func.p + 1);
  // Past the limit, an access may move it.
  if (!ttistable(table) || first < 1 || first > last || last > hvalue(table)->alimit ||
      std::cmp_greater(last, kMostJoinedElements)) {
    return 0;
  }
  const std::span<const TValue> values(hvalue(table)->array + first - 1, last - first + 1);
  const std::optional<size_t> length = joinedLength(values, {separator, separatorLength});
  if (!length || *length > kMostJoinedBytes) {
    return 0;
  }
  TString* joined = join(L, values, {separator, separatorLength}, *length);
  setsvalue2s(L, L->top.p, joined);
  ++L->top.p;
  luaC_checkGC(L);
  return 1;
}

int tierup_push_plain_text(lua_State* L, int index) {
  const int type = lua_type(L, index);
  if ((type != LUA_TSTRING && type != LUA_TNUMBER) || !lacksToString(G(L), type)) {
    return 0;
  }
  lua_pushvalue(L, index);
  return 1;
}

int tierup_add_plain_item(luaL_Buffer* buffer, char conversion, int argument) {
  lua_State* L = buffer->L;
  const TValue* value = s2v(L->ci->func.p + argument);
  if (!isPlainItem(G(L), conversion, value)) {
    return 0;
  }
  if (ttisinteger(value)) {
    // Growing the buffer may move the stack.
    const lua_Integer integer = ivalue(value);
    char* to = luaL_prepbuffsize(buffer, kLongestInteger);
    luaL_addsize(buffer, std::to_chars(to, to + kLongestInteger, integer).ptr - to);
  } else {
    luaL_addlstring(buffer, getstr(tsvalue(value)), tsslen(tsvalue(value)));
  }
  return 1;
}

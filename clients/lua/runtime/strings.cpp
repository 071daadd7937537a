#include "clients/lua/runtime/strings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <span>
#include <string_view>

#include "clients/lua/runtime/allocation.h"
#include "clients/lua/runtime/workspace.h"

namespace tierup::lua {
namespace {

TString* newString(lua_State* L, const char* bytes, size_t length) {
  TString* string = nullptr;
  tryWithoutCollecting(L, [&] { string = luaS_newlstr(L, bytes, length); });
  return string;
}

TString* join(lua_State* L, std::span<TValue> operands) {
  using Digits = std::array<char, 24>;
  std::array<Digits, tierup_jit::kMostOperands> digits;  // NOLINT(*-member-init)
  std::array<std::string_view, tierup_jit::kMostOperands> parts;
  size_t length = 0;
  for (size_t n = 0; n < operands.size(); ++n) {
    TValue* operand = &operands[n];
    if (ttisfloat(operand)) {
      luaO_tostring(L, operand);
    }
    if (ttisstring(operand)) {
      parts[n] = {getstr(tsvalue(operand)), tsslen(tsvalue(operand))};
    } else if (ttisinteger(operand)) {
      parts[n] = {digits[n].begin(),
                  std::to_chars(digits[n].begin(), digits[n].end(), ivalue(operand)).ptr};
    } else {
      return nullptr;
    }
    length += parts[n].size();
  }
  const auto copyTo = [&](char* to) {
    for (const std::string_view part : std::span(parts).first(operands.size())) {
      to += part.copy(to, part.size());
    }
  };
  if (length <= LUAI_MAXSHORTLEN) {
    std::array<char, LUAI_MAXSHORTLEN> buffer;  // NOLINT(*-member-init)
    copyTo(buffer.data());
    return luaS_newlstr(L, buffer.data(), length);
  }
  // Lua does not copy a string to add nothing to it.
  for (const TValue& operand : operands) {
    if (ttislngstring(&operand) && tsslen(tsvalue(&operand)) == length) {
      return tsvalue(&operand);
    }
  }
  TString* string = luaS_createlngstrobj(L, length);
  copyTo(getstr(string));
  return string;
}

}  // namespace

TString* findString(const global_State* g, const char* bytes, size_t length) {
  const unsigned hash = luaS_hash(bytes, length, g->seed);
  TString* s = g->strt.hash[lmod(hash, g->strt.size)];
  while (s != nullptr && (isdead(g, s) || std::string_view(getstr(s), s->shrlen) !=
                                              std::string_view(bytes, length))) {
    s = s->u.hnext;
  }
  return s;
}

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
  TString* string = nullptr;
  tryWithoutCollecting(L, [&] { string = join(L, std::span(G(L)->jit->operands).first(count)); });
  return string;
}

}  // namespace tierup::lua

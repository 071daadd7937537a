#include "clients/lua/profile/builtins.h"

#include <algorithm>
#include <array>

namespace tierup::lua {
namespace {

struct Entry {
  const char* library;
  const char* field;
  int typedArguments;
};

constexpr auto kEntries = std::to_array<Entry>({
#define TIERUP_BUILTIN_ENTRY(name, ...) {__VA_ARGS__},
    TIERUP_BUILTINS(TIERUP_BUILTIN_ENTRY)
#undef TIERUP_BUILTIN_ENTRY
});

using Addresses = std::array<lua_CFunction, kEntries.size()>;

int readAddresses(lua_State* L) {
  auto& addresses = *static_cast<Addresses*>(lua_touserdata(L, 1));
  luaL_requiref(L, LUA_GNAME, luaopen_base, 1);
  luaL_requiref(L, LUA_COLIBNAME, luaopen_coroutine, 1);
  luaL_requiref(L, LUA_MATHLIBNAME, luaopen_math, 1);
  luaL_requiref(L, LUA_STRLIBNAME, luaopen_string, 1);
  luaL_requiref(L, LUA_TABLIBNAME, luaopen_table, 1);
  lua_getglobal(L, "ipairs");
  lua_newtable(L);
  lua_call(L, 1, 1);
  lua_setglobal(L, "ipairs step");
  for (size_t n = 0; n < kEntries.size(); ++n) {
    lua_getglobal(L, kEntries[n].library);
    lua_getfield(L, -1, kEntries[n].field);
    addresses[n] = lua_tocfunction(L, -1);
    lua_pop(L, 2);
  }
  return 0;
}

/// The functions are private to Lua's libraries, and the program may have replaced its own, so
/// they are read from a state of ours.
const Addresses& addresses() {
  static const Addresses found = [] {
    Addresses result{};
    if (lua_State* L = luaL_newstate()) {
      lua_pushcfunction(L, readAddresses);
      lua_pushlightuserdata(L, &result);
      lua_pcall(L, 1, 0, 0);
      lua_close(L);
    }
    return result;
  }();
  return found;
}

}  // namespace

std::optional<Builtin> builtinOf(const TValue* value) {
  if (!ttislcf(value)) {
    return std::nullopt;
  }
  const size_t index = std::ranges::find(addresses(), fvalue(value)) - addresses().begin();
  return index < kEntries.size() ? std::optional(static_cast<Builtin>(index)) : std::nullopt;
}

lua_CFunction functionOf(Builtin builtin) { return addresses()[static_cast<size_t>(builtin)]; }

int typedArgumentsOf(Builtin builtin) {
  return kEntries[static_cast<size_t>(builtin)].typedArguments;
}

}  // namespace tierup::lua

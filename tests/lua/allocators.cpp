// A C module that runs a chunk in a state whose host limits its memory.

extern "C" {
#include <lauxlib.h>
#include <lualib.h>
}

#include "tests/lua/counting_allocator.h"

namespace {

/// Takes a chunk, a limit, and whether the allocator is set after the state is made. Gives the
/// chunk's result or error, and how many of the state's bytes the allocator does not know of.
int runLimited(lua_State* L) {
  CountingAllocator budget{.limit = luaL_checkinteger(L, 2)};
  const bool isSetLater = lua_toboolean(L, 3) != 0;
  lua_State* own =
      isSetLater ? luaL_newstate() : lua_newstate(CountingAllocator::allocate, &budget);
  if (isSetLater) {
    budget.used = bytesOf(own);
    lua_setallocf(own, CountingAllocator::allocate, &budget);
  }
  luaL_openlibs(own);
  static_cast<void>(luaL_dostring(own, luaL_checkstring(L, 1)));
  lua_pushstring(L, luaL_tolstring(own, -1, nullptr));
  lua_gc(own, LUA_GCCOLLECT);
  lua_pushinteger(L, bytesOf(own) - budget.used);
  lua_close(own);
  return 2;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): Lua's name
extern "C" int luaopen_allocators(lua_State* L) {
  lua_pushcfunction(L, runLimited);
  return 1;
}

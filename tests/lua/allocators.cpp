// A C module that runs a chunk in a state whose host limits its memory.

#include <cstdint>
#include <cstdlib>

extern "C" {
#include <lauxlib.h>
#include <lualib.h>
}

namespace {

struct Budget {
  int64_t used = 0;
  int64_t limit = 0;
};

void* allocate(void* data, void* block, size_t oldSize, size_t size) {
  Budget& budget = *static_cast<Budget*>(data);
  const auto growth = static_cast<int64_t>(size - (block != nullptr ? oldSize : 0));
  if (growth > 0 && budget.used + growth > budget.limit) {
    return nullptr;
  }
  budget.used += growth;
  if (size == 0) {
    std::free(block);
    return nullptr;
  }
  return std::realloc(block, size);
}

int64_t bytesOf(lua_State* L) {
  return (int64_t{lua_gc(L, LUA_GCCOUNT)} * 1024) + lua_gc(L, LUA_GCCOUNTB);
}

/// Takes a chunk, a limit, and whether the allocator is set after the state is made. Gives the
/// chunk's result or error, and how many of the state's bytes the allocator does not know of.
int runLimited(lua_State* L) {
  Budget budget{.limit = luaL_checkinteger(L, 2)};
  const bool isSetLater = lua_toboolean(L, 3) != 0;
  lua_State* own = isSetLater ? luaL_newstate() : lua_newstate(allocate, &budget);
  if (isSetLater) {
    budget.used = bytesOf(own);
    lua_setallocf(own, allocate, &budget);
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

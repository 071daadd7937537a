// A C module whose one function runs a chunk in many states, each on a thread of its own.

#include <string>
#include <thread>
#include <vector>

extern "C" {
#include <lauxlib.h>
#include <lualib.h>
}

namespace {

int runEverywhere(lua_State* L) {
  const char* chunk = luaL_checkstring(L, 1);
  std::vector<std::string> results(luaL_checkinteger(L, 2));
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::string& result : results) {
      threads.emplace_back([&result, chunk] {
        lua_State* own = luaL_newstate();
        luaL_openlibs(own);
        static_cast<void>(luaL_dostring(own, chunk));
        result = luaL_tolstring(own, -1, nullptr);
        lua_close(own);
      });
    }
  }
  luaL_checkstack(L, static_cast<int>(results.size()), nullptr);
  for (const std::string& result : results) {
    lua_pushstring(L, result.c_str());
  }
  return static_cast<int>(results.size());
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): Lua's name
extern "C" int luaopen_states(lua_State* L) {
  lua_pushcfunction(L, runEverywhere);
  return 1;
}

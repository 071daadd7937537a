// What the hosts share. They are linked with stock's library, and run on either.
#pragma once

#include <cstdio>
#include <cstdlib>
#ifdef WITH_CXX_LINKAGE
#include <lauxlib.h>
#include <lualib.h>
#else
#include <lua.hpp>
#endif

inline void run(lua_State* L, const char* chunk) {
  if (luaL_dostring(L, chunk)) {
    std::printf("error: %s\n", lua_tostring(L, -1));
    std::exit(1);
  }
}

inline lua_State* newState() {
  lua_State* L = luaL_newstate();
  luaL_openlibs(L);
  return L;
}

/// Leaves native code, and a heap of some megabytes.
inline void warmUp(lua_State* L) {
  run(L, "kept = {} for i = 1, 50000 do kept[i] = {i, 'item' .. i} end");
}

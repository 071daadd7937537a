/* A library that calls Lua's global `construct` while the loader holds its lock. */
#include <lua.h>

extern lua_State* loadingState;

__attribute__((constructor)) static void construct(void) {
  lua_getglobal(loadingState, "construct");
  lua_call(loadingState, 0, 0);
}

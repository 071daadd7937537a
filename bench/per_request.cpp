// A host that runs one script again and again, each time in a new state.
#include <cstdio>
#include <lua.hpp>

int main(int, char** argv) {
  constexpr int kRequests = 3000;
  double sum = 0;
  for (int n = 0; n < kRequests; ++n) {
    lua_State* L = luaL_newstate();
    luaL_openlibs(L);
    if (luaL_dofile(L, argv[1])) {
      std::fprintf(stderr, "%s\n", lua_tostring(L, -1));
      return 1;
    }
    sum += lua_tonumber(L, -1);
    lua_close(L);
  }
  std::printf("%.0f\n", sum);
}

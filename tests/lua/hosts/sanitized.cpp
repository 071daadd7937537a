// A host that is built with AddressSanitizer, which must hear of each longjmp and see each block.
#include <array>
#include <string_view>

#include "tests/lua/hosts/support.h"

namespace {

int fail(lua_State* L) {
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "no %d", lua_gettop(L));
  return luaL_error(L, "%s", text.data());
}

/// Keeps the only pointer to a block of malloc in a userdata.
int own(lua_State* L) {
  *static_cast<void**>(lua_newuserdatauv(L, sizeof(void*), 0)) = std::malloc(100);
  return 1;
}

/// It is never closed, which is no leak.
lua_State* volatile state;

}  // namespace

int main(int, char** argv) {
  lua_State* L = newState();
  state = L;
  lua_register(L, "fail", fail);
  lua_register(L, "own", own);
  warmUp(L);
  run(L, R"(
    owned = own()
    local length = 0
    for _ = 1, 5000 do
      length = length + #select(2, pcall(fail)) + #("x"):rep(900):gsub("x", "y"):upper()
    end
    print(length))");
  if (std::string_view(argv[1]) == "overflows") {
    static_cast<volatile char*>(lua_newuserdatauv(L, 8, 0))[8] = 1;
  }
}

// A host of liblua5.4-c++: errors and yields run destructors, and pcall catches its exceptions.
#include <stdexcept>

#include "tests/lua/hosts/support.h"

namespace {

int destroyed = 0;

struct Counted {
  Counted() = default;
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { ++destroyed; }
};

int guard(lua_State* L) {
  const Counted counted;
  lua_callk(L, lua_gettop(L) - 1, 1, 0, [](lua_State*, int, lua_KContext) { return 1; });
  return 1;
}

}  // namespace

int main() {
  lua_State* L = newState();
  lua_register(L, "guard", guard);
  lua_register(L, "throw", [](lua_State*) -> int { throw std::runtime_error("the host's"); });
  run(L, R"(
    local function work(i)
      local sum = 0
      for k = 1, 20 do
        if k == 10 and i % 7 == 0 then error("Lua's") end
        if k == 15 and i % 11 == 0 then throw() end
        if k == 18 and i % 13 == 0 and coroutine.isyieldable() then coroutine.yield() end
        sum = sum + k
      end
      return sum
    end
    local failed = 0
    for i = 1, 2000 do
      failed = failed + (pcall(guard, work, i) and 0 or 1)
      if i % 11 ~= 0 then coroutine.resume(coroutine.create(guard), work, i) end
    end
    print(failed))");
  std::printf("%d\n", destroyed);
  lua_close(L);
}

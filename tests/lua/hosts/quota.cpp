// A host that sets a quota on a state that has data, and then replaces the data.
#include <string_view>

#include "tests/lua/counting_allocator.h"
#include "tests/lua/hosts/support.h"

int main(int, char** argv) {
  lua_State* L = newState();
  run(L, R"(
    function build() local t = {} for i = 1, 300000 do t[i] = {i, i} end return t end
    data = build()
    short = {1, 2}
    collectgarbage())");
  void* usualData = nullptr;
  const lua_Alloc usual = lua_getallocf(L, &usualData);
  CountingAllocator quota{.used = bytesOf(L), .limit = bytesOf(L) * 3 / 2};
  if (std::string_view(argv[1]) == "wraps") {
    quota.inner = usual;
    quota.innerData = usualData;
  }
  lua_setallocf(L, CountingAllocator::allocate, &quota);
  run(L, R"(
    print(pcall(build))
    for i = 3, 100 do short[i] = i end
    data = nil
    collectgarbage()
    data = build()
    print(#data, #short, short[2]))");
  std::printf("unknown bytes: %d\n", static_cast<int>(bytesOf(L) - quota.used));
  lua_setallocf(L, usual, usualData);
  run(L, "data = nil collectgarbage() print(#build())");
  lua_close(L);
}

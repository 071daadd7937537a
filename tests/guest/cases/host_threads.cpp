// Each thread runs states of its own, and hands a result to the main thread through a pipe alone.
#include <unistd.h>
#include <cstdio>
#include <thread>
#include <vector>
extern "C" {
#include <lauxlib.h>
}
int main() {
  int ends[2];
  if (pipe(ends) != 0) return 1;
  long results[4] = {};
  std::vector<std::thread> threads;
  for (unsigned char n = 0; n < 4; ++n) {
    threads.emplace_back([&, n] {
      for (int round = 0; round < 5; ++round) {
        lua_State* L = luaL_newstate();
        (void)luaL_dostring(L, "local s = 0 for i = 1, 300000 do s = s + i % 7 end");
        lua_close(L);
      }
      results[n] = 1;
      (void)!write(ends[1], &n, 1);
    });
  }
  long sum = 0;
  for (unsigned char n; sum < 4 && read(ends[0], &n, 1) == 1;) sum += results[n];
  for (std::thread& thread : threads) thread.join();
  std::printf("%ld\n", sum);
}

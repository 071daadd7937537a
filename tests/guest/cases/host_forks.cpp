// A thread loads and unloads code all the time, and the main thread forks children that do so too.
#include <sys/wait.h>
#include <unistd.h>
#include <atomic>
#include <cstdio>
#include <thread>
extern "C" {
#include <lauxlib.h>
}
static void work() {
  lua_State* L = luaL_newstate();
  (void)luaL_dostring(L, "local s = 0 for i = 1, 20000 do s = s + i % 7 end");
  lua_close(L);
}
int main() {
  work();
  std::atomic<bool> isDone = false;
  std::thread busy([&] { while (!isDone) work(); });
  int ended = 0;
  for (int n = 0; n < 1000; ++n) {
    if (fork() == 0) {
      work();
      _exit(0);
    }
    int status = 1;
    wait(&status);
    ended += status == 0;
  }
  isDone = true;
  busy.join();
  std::printf("%d\n", ended);
}

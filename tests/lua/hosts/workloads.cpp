// The ways in which hosts use Lua: many states, threads, hooks, callbacks and userdata.
#include <pthread.h>

#include <cstdlib>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/lua/hosts/support.h"

namespace {

int makeNumber(lua_State* L) {
  *static_cast<double*>(lua_newuserdatauv(L, sizeof(double), 0)) = luaL_checknumber(L, 1);
  luaL_setmetatable(L, "Number");
  return 1;
}

int readNumber(lua_State* L) {
  lua_pushnumber(L, *static_cast<double*>(luaL_checkudata(L, 1, "Number")));
  return 1;
}

lua_State* newGame() {
  lua_State* L = newState();
  luaL_newmetatable(L, "Number");
  lua_pushcfunction(L, readNumber);
  lua_setfield(L, -2, "__call");
  lua_register(L, "Number", makeNumber);
  run(L, R"(
    function update(n)
      local sum = 0
      for i = 1, 20 do sum = sum + Number(n * i % 7)() + #{i, "n" .. n} end
      return sum
    end)");
  return L;
}

double update(lua_State* L, int times) {
  double sum = 0;
  for (int n = 0; n < times; ++n) {
    lua_getglobal(L, "update");
    lua_pushinteger(L, n);
    lua_call(L, 1, 1);
    sum += lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
  return sum;
}

double playOnce(int times) {
  lua_State* L = newGame();
  const double sum = update(L, times);
  lua_close(L);
  return sum;
}

/// Each state keeps a scattered few of many tables.
double playAfterSurvivors(int count, int tables) {
  std::vector<lua_State*> states(count);
  for (lua_State*& L : states) {
    L = newGame();
    lua_pushinteger(L, tables);
    lua_setglobal(L, "tables");
    run(L, R"(
      local batch = {}
      for i = 1, tables do batch[i] = {i} end
      kept = {}
      for i = 1, #batch, 30 do kept[#kept + 1] = batch[i] end
      batch = nil
      collectgarbage())");
  }
  return update(states[0], 10000);
}

/// The states were made on one thread, and so share a heap.
double playOnChangingThreads() {
  std::vector<std::pair<lua_State*, double>> games(4);
  for (auto& [L, sum] : games) {
    L = newGame();
    sum = update(L, 1000);
  }
  for (int round = 0; round < 10; ++round) {
    std::vector<std::jthread> threads;
    threads.reserve(games.size());
    for (auto& game : games) {
      threads.emplace_back([&game] {
        run(game.first, "kept = {} for i = 1, 2000 do kept[i % 500] = ('x'):rep(i) end");
        game.second += update(game.first, 1000);
      });
    }
  }
  double total = 0;
  for (const auto& [L, sum] : games) {
    total += sum;
    lua_close(L);
  }
  return total;
}

/// A state runs after the destructors of its thread's variables.
void playAtEachEnd() {
  static constexpr auto kPlay = [] { std::printf("%.0f\n", playOnce(10000)); };
  std::jthread([] {
    kPlay();
    pthread_key_t key = 0;
    pthread_key_create(&key, [](void*) { kPlay(); });
    pthread_setspecific(key, "set");
  }).join();
  kPlay();
  std::ignore = std::atexit(kPlay);
}

}  // namespace

int main(int, char** argv) {
  const std::string_view task = argv[1];
  double sum = 0;
  if (task == "short-lived") {
    for (int n = 0; n < 300; ++n) {
      sum += playOnce(200);
    }
  } else if (task == "long-lived") {
    std::vector<lua_State*> states(500);
    for (lua_State*& L : states) {
      L = newGame();
      sum += update(L, 200);
    }
  } else if (task == "survivors") {
    sum = playAfterSurvivors(12, 50000);
  } else if (task == "large-survivors") {
    std::jthread([&] { sum = playAfterSurvivors(3, 600000); }).join();
  } else if (task == "small-after-large") {
    sum = playAfterSurvivors(1, 600000);
    for (int n = 0; n < 50; ++n) {
      run(newState(), "for _ = 1, 10000 do kept = {kept} end");
    }
  } else if (task == "migrants") {
    sum = playOnChangingThreads();
  } else if (task == "threads") {
    std::vector<std::jthread> threads(12);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] { std::printf("%.0f\n", playOnce(10000)); });
    }
  } else if (task == "at-exit") {
    playAtEachEnd();
  } else if (task == "hook") {
    lua_State* L = newGame();
    sum = update(L, 1000);
    lua_sethook(L, [](lua_State*, lua_Debug*) { std::puts("hook"); }, LUA_MASKCOUNT, 100000);
    sum += update(L, 10000);
  }
  std::printf("%.0f\n", sum);
}

// A Lua module that unwinds the C stack, as a C++ host may.

#include <pthread.h>

#include <cstdio>
#include <stdexcept>

extern "C" {
#include <lauxlib.h>
}

namespace {

struct Witness {
  Witness() = default;
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() { std::puts("unwound"); }
};

/// Calls the first argument in a coroutine of its own, which is left as it falls.
void callApart(lua_State* L) {
  const Witness witness;
  lua_State* apart = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, apart, 1);
  lua_call(apart, 0, 0);
}

int callAndCatch(lua_State* L) {
  try {
    callApart(L);
  } catch (const std::runtime_error& fault) {
    std::printf("caught %s\n", fault.what());
  }
  return 0;
}

int callInThread(lua_State* L) {
  pthread_t thread{};
  const auto run = [](void* state) -> void* {
    callApart(static_cast<lua_State*>(state));
    return nullptr;
  };
  pthread_create(&thread, nullptr, run, L);
  pthread_join(thread, nullptr);
  return 0;
}

/// Does it if its argument is true.
template <void (*Action)()>
int when(lua_State* L) {
  if (lua_toboolean(L, 1) != 0) {
    Action();
  }
  return 0;
}

void throwError() { throw std::runtime_error("an error"); }
void exitThread() { pthread_exit(nullptr); }
void requestCancellation() { pthread_cancel(pthread_self()); }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): Lua's name
extern "C" int luaopen_unwinding(lua_State* L) {
  static const luaL_Reg kFunctions[] = {{"catch", callAndCatch},
                                        {"in_thread", callInThread},
                                        {"throw", when<throwError>},
                                        {"exit_thread", when<exitThread>},
                                        {"request_cancellation", when<requestCancellation>},
                                        {"test_cancellation", when<pthread_testcancel>},
                                        {nullptr, nullptr}};
  luaL_newlib(L, kFunctions);
  return 1;
}

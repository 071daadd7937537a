// Debian 13's liblua5.4-c++ has C++ linkage, where Debian 12's has C's. This gives each function of
// the API its mangled name too.
#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

// Only the compiler knows the mangled name, and an alias cannot name another file's function.
#define TIERUP_API(name)                                                               \
  extern "C" {                                                                         \
  decltype(name) plain_##name __asm__(#name);                                          \
  [[gnu::visibility("hidden")]] decltype(name)* find_##name() { return plain_##name; } \
  }                                                                                    \
  [[gnu::ifunc("find_" #name)]] decltype(name) name;

#include "lua_api.def"

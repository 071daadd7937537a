// Lua's errors and yields for liblua5.4-c++, whose hosts rely on their destructors being run.
struct lua_State;
// Some hosts know Lua's errors by this type's name.
struct lua_longjmp {};  // NOLINT(readability-identifier-naming)

extern "C" {

[[noreturn]] void tierup_throw(void* target) {
  throw static_cast<lua_longjmp*>(target);  // NOLINT(misc-throw-by-value-catch-by-reference)
}

int tierup_try(lua_State* L, void (*body)(lua_State*, void*), void* data) try {
  body(L, data);
  return 1;
} catch (...) {
  return 0;
}
}

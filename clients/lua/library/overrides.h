/* Quicker versions of what Lua takes from macros or from small functions. The results are the same.
 */
#pragma once

#include <setjmp.h>

#include "clients/lua/library/numbers.h"
#include "clients/lua/library/search.h"
#include "clients/lua/memory/sanitizer.h"

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;

/* Lua seeds its own hash at random, so no program can rely on the values. */
unsigned tierup_hash(const char* text, size_t length, unsigned seed);
/* Moves elements `first` to `last` of the table in argument 1 by one place, if it is plain to. */
int tierup_shift(struct lua_State* L, long long first, long long last, int by);

#ifdef __cplusplus
}
#else

/* NOLINTBEGIN(readability-identifier-naming): Lua's names */
#undef l_sprintf
#define l_sprintf(s, size, format, value) \
  _Generic((value),                       \
      long long: tierup_format_integer,   \
      double: tierup_format_float,        \
      default: snprintf)(s, size, format, value)
#undef lua_str2number
#define lua_str2number tierup_parse_float

/* The compiler's jump is quicker than the C library's, but a sanitizer must see it. `f` and `ud`
 * are those of luaD_rawrunprotected, which could not be inlined if it called _setjmp itself. */
#define LUAI_THROW(L, c) tierup_jump((c)->b)
#define LUAI_TRY(L, c, a)                     \
  if (tierup_is_sanitized()) {                \
    tierup_try_visibly((c)->b, L, f, ud);     \
  } else if (__builtin_setjmp((c)->b) == 0) { \
    a                                         \
  }
typedef void* luai_jmpbuf[5];
__attribute__((noinline, unused)) static void tierup_try_visibly(void** buffer, lua_State* L,
                                                                 void (*f)(lua_State*, void*),
                                                                 void* ud) {
  jmp_buf target;
  buffer[0] = &target;
  if (_setjmp(target) == 0) {
    f(L, ud);
  }
}
/* It may not be in the function that calls __builtin_setjmp. */
__attribute__((noinline, noreturn, unused)) static void tierup_jump(void** buffer) {
  if (tierup_is_sanitized()) {
    _longjmp(*(jmp_buf*)buffer[0], 1);
  }
  __builtin_longjmp(buffer, 1);
}

/* The libraries pass these constant indices, which leaves little of them. */
#ifdef __clang__
#define TIERUP_INLINE __attribute__((always_inline))
TIERUP_INLINE int lua_geti(lua_State*, int, lua_Integer);
TIERUP_INLINE void lua_seti(lua_State*, int, lua_Integer);
TIERUP_INLINE int lua_gettop(lua_State*);
TIERUP_INLINE void lua_settop(lua_State*, int);
TIERUP_INLINE void lua_pushvalue(lua_State*, int);
TIERUP_INLINE int lua_type(lua_State*, int);
TIERUP_INLINE int lua_isstring(lua_State*, int);
TIERUP_INLINE int lua_toboolean(lua_State*, int);
TIERUP_INLINE const char* lua_tolstring(lua_State*, int, size_t*);
TIERUP_INLINE lua_Integer lua_tointegerx(lua_State*, int, int*);
TIERUP_INLINE void* lua_touserdata(lua_State*, int);
TIERUP_INLINE int lua_compare(lua_State*, int, int, int);
TIERUP_INLINE const char* luaL_checklstring(lua_State*, int, size_t*);
TIERUP_INLINE lua_Integer luaL_checkinteger(lua_State*, int);
TIERUP_INLINE lua_Integer luaL_optinteger(lua_State*, int, lua_Integer);
#endif
/* NOLINTEND(readability-identifier-naming) */

#endif

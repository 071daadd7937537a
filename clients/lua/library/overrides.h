/* Quicker versions of what Lua takes from macros or from small functions. The results are the same.
 */
#pragma once

#include <setjmp.h>

#include "clients/lua/library/numbers.h"
#include "clients/lua/library/search.h"
#include "clients/lua/library/shapes.h"
#include "clients/lua/library/text_hooks.h"
#include "clients/lua/memory/sanitizer.h"

#ifdef __cplusplus
extern "C" {
#endif

struct Table;
struct TValue;
struct lua_State;

/* Lua seeds its own hash at random, so no program can rely on the values. */
unsigned tierup_hash(const char* text, size_t length, unsigned seed);
/* Moves elements `first` to `last` of the table in argument 1 by one place, if it is plain to. */
int tierup_shift(struct lua_State* L, long long first, long long last, int by);
/* luaH_newkey for the usual keys and a value that is not nil. It neither collects nor raises an
 * error. False if it leaves the key to Lua. */
int tierup_add_key(struct lua_State* L, struct Table* table, const struct TValue* key,
                   const struct TValue* value);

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

#ifdef TIERUP_ERRORS_ARE_EXCEPTIONS
/* In exceptions.cpp. The second is false if anything was thrown. */
__attribute__((noreturn)) void tierup_throw(void* target);
int tierup_try(lua_State* L, void (*f)(lua_State*, void*), void* ud);
#define LUAI_THROW(L, c) tierup_throw(c)
#define LUAI_TRY(L, c, a) \
  if (!tierup_try(L, f, ud) && (c)->status == 0) (c)->status = -1;
typedef int luai_jmpbuf;
#elif defined(__x86_64__)
/* The compiler's jump is quicker than the C library's, but a sanitizer must see it. `f` and `ud`
 * are those of luaD_rawrunprotected, which could not be inlined if it called _setjmp itself.
 * clang has no such jump for AArch64, where Lua keeps its own. */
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
#endif

/* The usual cases of three instructions, with no call. They expand inside luaV_execute. */
#define tierup_equals_constant(value, constant)                                                  \
  (ttisshrstring(constant) ? ttisshrstring(value) && eqshrstr(tsvalue(value), tsvalue(constant)) \
                           : luaV_rawequalobj(value, constant))
#define tierup_get(t, key) \
  (ttisshrstring(key) ? luaH_getshortstr(t, tsvalue(key)) : luaH_get(t, key))
static int ipairsaux(lua_State* L);
#define tierup_step_ipairs()                                                          \
  if (ttislcf(s2v(ra)) && fvalue(s2v(ra)) == ipairsaux && ttistable(s2v(ra + 1)) &&   \
      ttisinteger(s2v(ra + 2)) && GETARG_C(i) == 2 && !L->hookmask &&                 \
      getCcalls(L) + 1 < LUAI_MAXCCALLS && L->stack_last.p - ra > 7 + LUA_MINSTACK) { \
    const Table* list = hvalue(s2v(ra + 1));                                          \
    const lua_Unsigned done = l_castS2U(ivalue(s2v(ra + 2)));                         \
    if (done < list->alimit && !isempty(&list->array[done])) {                        \
      setivalue(s2v(ra + 4), done + 1);                                               \
      setobj2s(L, ra + 5, &list->array[done]);                                        \
      i = *(pc++);                                                                    \
      goto l_tforloop;                                                                \
    }                                                                                 \
  }

/* The parts of a table are seldom in the cache when the collector gets to them. */
#define tierup_on_gray(o)    \
  if ((o)->tt == LUA_VTABLE) \
  (__builtin_prefetch(gco2t(o)->node), __builtin_prefetch(gco2t(o)->array))

/* Its lists go from new objects to old, and so down through each of the heap's pages. */
#define tierup_on_list(o) __builtin_prefetch((const char*)(o) - 512)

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

/* Calls, allocations and the sweep would spend more time getting to these than in them. */
struct GCObject;
union StackValue;
TIERUP_INLINE static void moveresults(lua_State*, union StackValue*, int, int);
TIERUP_INLINE static void freeobj(lua_State*, struct GCObject*);
TIERUP_INLINE static void freehash(lua_State*, struct Table*);
TIERUP_INLINE void luaH_free(lua_State*, struct Table*);
TIERUP_INLINE void luaM_free_(lua_State*, void*, size_t);
TIERUP_INLINE void* luaM_malloc_(lua_State*, size_t, int);
TIERUP_INLINE void luaD_callnoyield(lua_State*, union StackValue*, int);
TIERUP_INLINE static int sort_comp(lua_State*, int, int);
TIERUP_INLINE static void set2(lua_State*, unsigned, unsigned);

/* After the jump of a yield, the processor mispredicts each return. */
TIERUP_INLINE int lua_resume(lua_State*, lua_State*, int, int*);
TIERUP_INLINE static int auxresume(lua_State*, lua_State*, int);
TIERUP_INLINE static void unroll(lua_State*, void*);
#endif
/* NOLINTEND(readability-identifier-naming) */

#endif

/* Short cuts for the usual arguments of the functions that make text. Each gives false, having done
 * nothing, if it leaves the work to Lua. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct luaL_Buffer; /* NOLINT(readability-identifier-naming): Lua's name */
struct lua_State;

/* `table.concat` of the table in argument 1. */
int tierup_join_elements(struct lua_State* L, long long first, long long last,
                         const char* separator, size_t separatorLength);
/* Pushes a copy of a string or a number that has no __tostring. */
int tierup_push_plain_text(struct lua_State* L, int index);
/* A `%d` or `%s` of `string.format`. */
int tierup_add_plain_item(struct luaL_Buffer* buffer, char conversion, int argument);

#ifdef __cplusplus
}
#endif

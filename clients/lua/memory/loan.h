/* Lets a small heap grow a little further between two collections than Lua would.
 *
 * Lua waits for a share of the heap. With a small heap, it so collects every few microseconds, and
 * most of what it marks and promotes is about to die. The wait is longer only while all that it
 * delays is memory of the pool, and the program does not look. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct global_State; /* NOLINT(readability-identifier-naming): Lua's name */

/* Lua has just set the debt with which a cycle ends. */
void tierup_lend(struct global_State* g);
/* The next collection comes when Lua's would. */
void tierup_recall_loan(struct global_State* g);
/* Before lua_gc does this. */
void tierup_collector_steered(struct global_State* g, int request);

#ifdef __cplusplus
}
#endif

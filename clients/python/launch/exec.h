/* The C library's functions that start a program, with the handover added. */
#pragma once

/* A preloaded library stands in front of them by itself. One that was imported calls this, which
 * redirects the calls of each library that is loaded by then. */
void interposeAfterLoading(void);

/* Has this called before each start of a program that runs no handler of `fork`. */
void callBeforeSpawns(void (*hook)(void));

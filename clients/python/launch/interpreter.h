/* Tells whether running a file starts this same interpreter. */
#pragma once

#include <stdbool.h>

/* Notes what this process runs. False if that is no `python`, but a program that embeds one. */
bool identifyInterpreter(void);

/* `command` is looked up in the folders of `path`, as by execvp: null is the system's default, and
 * "" takes it as a file's name. A script counts if its #! line leads to the interpreter, directly
 * or through `env`, which searches `childPath`. Async-signal-safe. */
bool startsInterpreter(const char* command, const char* path, const char* childPath);

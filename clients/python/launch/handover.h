/* How this library gets into a Python: a launcher, or a parent that has it, appends it to
 * LD_PRELOAD, and it restores the environment before the program can look. */
#pragma once

#include <stdbool.h>

/* The receiving side. */

/* Takes the handover out of the environment. False if the library was loaded in another way. */
bool acceptHandover(void);
/* Has no relative part and no descriptor in it. Set by `acceptHandover`, whatever that returns. */
const char* libraryPath(void);
/* Calls `start` with TIERUP_STATS and TIERUP_RECORD blank, where they name an ancestor's file. */
void withoutInheritedFiles(void (*start)(void));

/* The giving side. */

/* Whether the Pythons that this process starts from now on get the JIT. */
void followChildren(bool follows);

/* A call of one of the exec or spawn functions. */
typedef struct Launch {
  /* As for `startsInterpreter`. */
  const char* command;
  const char* path;
  char* const* environment;
  /* Whether it starts another process and returns, as posix_spawn does. */
  bool isSpawn;
  /* Makes the call with this environment, and returns its error number. */
  int (*perform)(const struct Launch* launch, char* const* environment);
} Launch;

/* Performs it, with the handover if it starts this interpreter. It is async-signal-safe and writes
 * only to its stack, as a child of vfork must. */
int launchWithHandover(const Launch* launch);

/* Writes the path through which a process reaches its own descriptor. Async-signal-safe. */
enum { kDescriptorPathSize = 32 };
void pathOfDescriptor(int descriptor, char path[kDescriptorPathSize]);

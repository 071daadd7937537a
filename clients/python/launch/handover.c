#define _GNU_SOURCE
#include "clients/python/launch/handover.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clients/python/launch/interpreter.h"

static const char kPreload[] = "LD_PRELOAD";
/* Lists the settings that a child has only by inheritance. */
static const char kInherited[] = "TIERUP_INHERITED";
/* A path that LD_PRELOAD cannot hold is handed over as an open descriptor. */
static const char kDescriptors[] = "/proc/self/fd/";

/* A setting that names a file which only one process may write. */
typedef struct {
  const char* name;
  /* Stands for the process id in the file's name, if the setting has such a mark. */
  const char* processMark;
  char* value;
  bool isInherited;
} FileSetting;

enum { kFileSettings = 2 };
static FileSetting fileSettings[kFileSettings] = {{"TIERUP_STATS", "%p"}, {"TIERUP_RECORD", "%p"}};

static char ownPath[PATH_MAX];
static pid_t ownProcess;
static bool isOff;
static bool isFollowing;

static bool isOffMode(const char* mode) { return mode != NULL && strcasecmp(mode, "off") == 0; }

static char* const* findEntry(char* const* environment, const char* name) {
  const size_t length = strlen(name);
  while (*environment != NULL &&
         (strncmp(*environment, name, length) != 0 || (*environment)[length] != '=')) {
    ++environment;
  }
  return environment;
}

static const char* valueIn(char* const* environment, const char* name) {
  const char* entry = *findEntry(environment, name);
  return entry != NULL ? entry + strlen(name) + 1 : NULL;
}

/* Leaves the list as it was before the handover, or as a wrapper script has extended it since. */
static bool removeFromPreloads(const char* library) {
  const char* preloads = getenv(kPreload);
  const char* start = preloads != NULL ? strstr(preloads, library) : NULL;
  if (start == NULL) {
    return false;
  }
  const char* end = start + strlen(library);
  if (start > preloads) {
    --start;
  } else if (*end++ == '\0') {
    return unsetenv(kPreload) == 0;
  }
  char others[strlen(preloads)];
  stpcpy(mempcpy(others, preloads, start - preloads), end);
  return setenv(kPreload, others, 1) == 0;
}

static void noteSettings(void) {
  ownProcess = getpid();
  isOff = isOffMode(getenv("TIERUP_MODE"));
  const char* inherited = getenv(kInherited);
  for (FileSetting* each = fileSettings; each < fileSettings + kFileSettings; ++each) {
    const char* value = getenv(each->name);
    if (value != NULL && (each->processMark == NULL || strstr(value, each->processMark) == NULL)) {
      each->value = strdup(value);
      each->isInherited = inherited != NULL && strstr(inherited, each->name) != NULL;
    }
  }
  unsetenv(kInherited);
}

bool acceptHandover(void) {
  Dl_info library;
  if (dladdr(ownPath, &library) == 0 || realpath(library.dli_fname, ownPath) == NULL) {
    return false;
  }
  noteSettings();
  if (strncmp(library.dli_fname, kDescriptors, strlen(kDescriptors)) == 0) {
    close((int)strtol(library.dli_fname + strlen(kDescriptors), NULL, 10));
  }
  return removeFromPreloads(library.dli_fname);
}

const char* libraryPath(void) { return ownPath; }

static void showInheritedFiles(bool shows) {
  for (const FileSetting* each = fileSettings; each < fileSettings + kFileSettings; ++each) {
    if (each->isInherited && each->value != NULL && getenv(each->name) != NULL) {
      setenv(each->name, shows ? each->value : "", 1);
    }
  }
}

void withoutInheritedFiles(void (*start)(void)) {
  showInheritedFiles(false);
  start();
  showInheritedFiles(true);
}

void followChildren(bool follows) { isFollowing = follows && identifyInterpreter(); }

void pathOfDescriptor(int descriptor, char path[kDescriptorPathSize]) {
  char digits[kDescriptorPathSize - sizeof kDescriptors] = "";
  char* first = digits + sizeof digits - 1;
  unsigned rest = descriptor;
  do {
    *--first = (char)('0' + rest % 10);
    rest /= 10;
  } while (rest > 0);
  stpcpy(stpcpy(path, kDescriptors), first);
}

static bool wantsHandover(const Launch* launch) {
  if (!isFollowing || launch->command == NULL || launch->environment == NULL) {
    return false;
  }
  const char* mode = valueIn(launch->environment, "TIERUP_MODE");
  const char* ownJit = valueIn(launch->environment, "PYTHON_JIT");
  const char* preloads = valueIn(launch->environment, kPreload);
  /* `python -m tierup` hands over by itself. */
  const bool hasHandover = preloads != NULL && (strstr(preloads, basename(ownPath)) != NULL ||
                                                strstr(preloads, kDescriptors) != NULL);
  /* The loader would complain of a library that is gone, or closed to the child's user. */
  return !(mode != NULL ? isOffMode(mode) : isOff) && (ownJit == NULL || *ownJit != '1') &&
         !hasHandover &&
         startsInterpreter(launch->command, launch->path, valueIn(launch->environment, "PATH")) &&
         access(ownPath, R_OK) == 0;
}

static void listInheritedFiles(const Launch* launch, char* entry) {
  const bool isSameProcess = !launch->isSpawn && getpid() == ownProcess;
  entry = stpcpy(stpcpy(entry, kInherited), "=");
  for (const FileSetting* each = fileSettings; each < fileSettings + kFileSettings; ++each) {
    const char* value = valueIn(launch->environment, each->name);
    if (value != NULL && each->value != NULL && strcmp(value, each->value) == 0 &&
        (each->isInherited || !isSameProcess)) {
      entry = stpcpy(stpcpy(entry, each->name), " ");
    }
  }
}

static int performWithLibrary(const Launch* launch, const char* library) {
  char* const* given = launch->environment;
  size_t count = 0;
  while (given[count] != NULL) {
    ++count;
  }
  char* environment[count + 3];
  memcpy((void*)environment, (const void*)given, count * sizeof *given);

  /* Last in the list, since a sanitizer's library insists on being first. */
  const size_t place = findEntry(given, kPreload) - given;
  const bool hasOthers = place < count;
  const char* before = hasOthers ? given[place] : kPreload;
  char preloads[strlen(before) + strlen(library) + 2];
  stpcpy(stpcpy(stpcpy(preloads, before), hasOthers ? ":" : "="), library);
  environment[place] = preloads;
  count += !hasOthers;

  char inherited[64];
  listInheritedFiles(launch, inherited);
  environment[count] = inherited;
  environment[count + 1] = NULL;
  return launch->perform(launch, environment);
}

int launchWithHandover(const Launch* launch) {
  if (!wantsHandover(launch)) {
    return launch->perform(launch, launch->environment);
  }
  /* What a launch without room for the handover gives too. */
  int error = E2BIG;
  if (strpbrk(ownPath, ": ") == NULL) {
    error = performWithLibrary(launch, ownPath);
  } else if (!launch->isSpawn) {
    /* A spawn's file actions could close the descriptor, or put another file in its place. */
    const int descriptor = open(ownPath, O_RDONLY);
    if (descriptor >= 0) {
      char path[kDescriptorPathSize];
      pathOfDescriptor(descriptor, path);
      error = performWithLibrary(launch, path);
      close(descriptor);
    }
  }
  return error == E2BIG ? launch->perform(launch, launch->environment) : error;
}

/* Loaded through LD_PRELOAD, it enables the JIT just before Python runs the user's program. That
 * leaves the program's arguments, paths and tracebacks as they are, under any of Python's options.
 * It links to nothing of Python's, so that a wrapper script's shell can load it and pass it on. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int (*AuditHook)(const char* event, void* arguments, void* user);

static char ownPath[PATH_MAX];

static int onAudit(const char* event, void* arguments, void* user) {
  static int hasStarted = 0;
  (void)arguments;
  (void)user;
  if (hasStarted || strncmp(event, "cpython.run_", strlen("cpython.run_")) != 0) {
    return 0;
  }
  hasStarted = 1;
  char path[PATH_MAX + sizeof TIERUP_MODULE];
  snprintf(path, sizeof path, "%.*s/" TIERUP_MODULE, (int)(strrchr(ownPath, '/') - ownPath),
           ownPath);
  const unsigned long* version = dlsym(RTLD_DEFAULT, "Py_Version");
  void* module = version != NULL && *version >> 16 == 0x030e ? dlopen(path, RTLD_NOW) : NULL;
  if (module == NULL) {
    fputs(
        "tierup: this Python is not a release build of 3.14 with the GIL; running without the "
        "JIT\n",
        stderr);
    return 0;
  }
  ((void (*)(AuditHook))dlsym(module, "tierup_python_start"))(onAudit);
  return 0;
}

/* A path that LD_PRELOAD cannot hold comes as an open descriptor, which the program must not get.
 */
static void resolveDescriptor(void) {
  static const char kDescriptors[] = "/proc/self/fd/";
  char target[PATH_MAX];
  if (strncmp(ownPath, kDescriptors, strlen(kDescriptors)) == 0 &&
      realpath(ownPath, target) != NULL) {
    close((int)strtol(ownPath + strlen(kDescriptors), NULL, 10));
    snprintf(ownPath, sizeof ownPath, "%s", target);
  }
}

__attribute__((constructor)) static void attach(void) {
  int (*addHook)(AuditHook, void*) = dlsym(RTLD_DEFAULT, "PySys_AddAuditHook");
  const char* preloads = getenv("LD_PRELOAD");
  if (addHook == NULL || preloads == NULL) {
    return;
  }
  /* The launcher put this library first. The program, and its children, see the rest. */
  const size_t length = strcspn(preloads, ":");
  snprintf(ownPath, sizeof ownPath, "%.*s", (int)length, preloads);
  resolveDescriptor();
  if (preloads[length] == '\0') {
    unsetenv("LD_PRELOAD");
  } else {
    setenv("LD_PRELOAD", preloads + length + 1, 1);
  }
  addHook(onAudit, NULL);
}

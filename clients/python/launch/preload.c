/* Loaded through LD_PRELOAD, it enables the JIT just before Python runs the user's program. That
 * leaves the program's arguments, paths and tracebacks as they are, under any of Python's options.
 * It needs nothing of Python's, so that a wrapper script's shell can load it and pass it on.
 *
 * It also passes itself on to the Pythons that the program starts. `tierup.enable()` imports it
 * as a module for that. */
#include <Python.h>
#include <dlfcn.h>

#include "clients/python/launch/exec.h"
#include "clients/python/launch/handover.h"
#include "clients/python/launch/versions.h"

#pragma weak PyModuleDef_Init
#pragma weak PyObject_IsTrue
#pragma weak PySys_AddAuditHook
#pragma weak Py_Version

/* Only a free-threaded build has the first, and only a debug build the second. */
// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming): CPython's names
__attribute__((weak, visibility("default"))) void _Py_DecRefShared(PyObject* object);
__attribute__((weak, visibility("default"))) void _Py_NegativeRefcount(const char* file, int line,
                                                                       PyObject* object);
// NOLINTEND(*-reserved-identifier, readability-identifier-naming)

static bool isPreloaded;

static int onAudit(const char* event, PyObject* arguments, void* user);

static int minorVersion(void) { return &Py_Version != NULL ? (int)(Py_Version >> 16) - 0x300 : 0; }

static bool isSupported(void) {
  return minorVersion() >= kOldestMinorVersion && minorVersion() <= kNewestMinorVersion &&
         _Py_DecRefShared == NULL && _Py_NegativeRefcount == NULL;
}

/* Null if none was built for this version. */
static void* openClient(void) {
  const char* library = libraryPath();
  char path[PATH_MAX + sizeof TIERUP_MODULE];
  snprintf(path, sizeof path, "%.*s" TIERUP_MODULE, (int)(basename(library) - library), library,
           minorVersion());
  void* module = dlopen(path, RTLD_NOW);
  if (module != NULL) {
    callBeforeSpawns(dlsym(module, "tierup_python_before_spawn"));
  }
  return module;
}

static void startJit(void) {
  if (!isSupported()) {
    fputs("tierup: " TIERUP_UNSUPPORTED_PYTHON "; running without the JIT\n", stderr);
    return;
  }
  void* module = openClient();
  if (module == NULL) {
    fprintf(stderr,
            "tierup: this installation has no client for Python 3.%d; running without the JIT\n",
            minorVersion());
    return;
  }
  ((void (*)(Py_AuditHookFunction))dlsym(module, "tierup_python_start"))(onAudit);
  followChildren(true);
}

static int onAudit(const char* event, PyObject* arguments, void* user) {
  static bool hasStarted = false;
  (void)arguments;
  (void)user;
  if (!hasStarted && strncmp(event, "cpython.run_", strlen("cpython.run_")) == 0) {
    hasStarted = true;
    withoutInheritedFiles(startJit);
  }
  return 0;
}

__attribute__((constructor)) static void attach(void) {
  isPreloaded = PySys_AddAuditHook != NULL && acceptHandover();
  if (isPreloaded) {
    PySys_AddAuditHook(onAudit, NULL);
  }
}

static PyObject* setFollowing(PyObject* module, PyObject* follows) {
  (void)module;
  if (!isPreloaded) {
    interposeAfterLoading();
    openClient();
  }
  followChildren(PyObject_IsTrue(follows) == 1);
  return Py_NewRef(follows);
}

// NOLINTNEXTLINE(readability-identifier-naming): CPython's name
PyMODINIT_FUNC PyInit_libtierup_preload(void) {
  static PyMethodDef methods[] = {{"follow_children", setFollowing, METH_O}, {NULL}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "libtierup-preload", NULL, 0, methods};
  return PyModuleDef_Init(&definition);
}

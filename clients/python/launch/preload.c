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

#pragma weak PyModuleDef_Init
#pragma weak PyObject_IsTrue
#pragma weak PySys_AddAuditHook
#pragma weak Py_Version

static bool isPreloaded;

static int onAudit(const char* event, PyObject* arguments, void* user);

/* Null if it is not for this Python. */
static void* openClient(void) {
  const char* library = libraryPath();
  char path[PATH_MAX + sizeof TIERUP_MODULE];
  snprintf(path, sizeof path, "%.*s" TIERUP_MODULE, (int)(basename(library) - library), library);
  const bool isSupported = &Py_Version != NULL && Py_Version >> 16 == PY_VERSION_HEX >> 16;
  void* module = isSupported ? dlopen(path, RTLD_NOW) : NULL;
  if (module != NULL) {
    callBeforeSpawns(dlsym(module, "tierup_python_before_spawn"));
  }
  return module;
}

static void startJit(void) {
  void* module = openClient();
  if (module == NULL) {
    fputs(
        "tierup: this Python is not a release build of 3.14 with the GIL; running without the "
        "JIT\n",
        stderr);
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

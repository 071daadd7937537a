// The extension module `tierup._tierup`, and the way in for preload.c.
#include "clients/python/entry/monitor.h"
#include "clients/python/vm/cpython.h"
#include "clients/sdk/tierup.h"

namespace {

/// Has the module's thread-local memory made with each thread. glibc would otherwise allocate it at
/// the first std::bad_alloc, and abort.
[[gnu::tls_model("initial-exec")]] thread_local volatile bool isStaticTls = false;

template <void (*Action)()>
PyObject* perform(PyObject*, PyObject*) {
  Action();
  return Py_None;
}

PyMethodDef methods[] = {{"enable", perform<tierup::python::enable>, METH_NOARGS, nullptr},
                         {"disable", perform<tierup::python::disable>, METH_NOARGS, nullptr},
                         {}};
PyModuleDef definition{PyModuleDef_HEAD_INIT, "_tierup", nullptr, -1, methods};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): CPython's name
PyMODINIT_FUNC PyInit__tierup() {
  isStaticTls = true;
  return PyModule_Create(&definition);
}

extern "C" Py_EXPORTED_SYMBOL void tierup_python_before_spawn() { tierup_before_spawn(); }

/// Enables the JIT from inside an audit hook, and removes that hook, which slows every audit.
extern "C" Py_EXPORTED_SYMBOL void tierup_python_start(Py_AuditHookFunction hook) {
  tierup::python::enable();
  if (!tierup::python::hasExpectedLayout()) {
    return;
  }
  _Py_AuditHookEntry*& first = tierup::python::runtime(&_PyRuntimeState::audit_hooks).head;
  if (first != nullptr && first->hookCFunction == hook) {
    first = first->next;
  }
}

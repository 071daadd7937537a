// Counts calls and loop iterations, has the warm ones profiled, and starts their native code.
#pragma once

#include "clients/python/runtime/function.h"

namespace tierup::python {

/// The callbacks of sys.monitoring.
PyObject* onStart(PyObject*, PyObject* const* arguments, size_t, PyObject*);
PyObject* onJump(PyObject*, PyObject* const* arguments, size_t, PyObject*);
PyObject* onInstruction(PyObject*, PyObject* const* arguments, size_t, PyObject*);

/// FrameProtocol.link.
tierup_code linkAt(PyThreadState* thread, int64_t offset);
/// `resume` of tierup_callbacks.
int64_t resumeAfterExit(PyThreadState* thread, PyFrame* root, const tierup_exit& exit);

}  // namespace tierup::python

#include "clients/python/vm/version.h"

#if PY_MINOR_VERSION == 15

#include <internal/pycore_lazyimportobject.h>

#include "clients/python/vm/bytecode.h"

namespace tierup::python {

int baseOpcodeOf(int opcode, int arg) {
  return opcode == GET_ITER && arg != 0 ? GET_YIELD_FROM_ITER : opcode;
}

bool isWalkedByIndex(const PyTypeObject* type) { return type->_tp_iteritem != nullptr; }

PyObject* nextByIndex(PyObject* sequence, Ref& index) {
  const auto [item, next] = Py_TYPE(sequence)->_tp_iteritem(sequence, PyStackRef_UntagInt(index));
  index = item != nullptr ? PyStackRef_TagInt(next) : index;
  return item;
}

PySendResult sendToIterator(PyThreadState* /*thread*/, PyFrame* /*frame*/, PyObject* iterator,
                            PyObject* sent, PyObject** result) {
  return PyIter_Send(iterator, sent, result);
}

std::optional<PyObject*> sliceInPlace(PyObject* container, PyObject* start, PyObject* stop) {
  if (PyList_CheckExact(container)) {
    return _PyList_BinarySlice(container, start, stop);
  }
  if (PyTuple_CheckExact(container)) {
    return _PyTuple_BinarySlice(container, start, stop);
  }
  return PyUnicode_CheckExact(container)
             ? std::optional(_PyUnicode_BinarySlice(container, start, stop))
             : std::nullopt;
}

int mergeUniquely(PyThreadState* thread, PyObject* callable, PyObject* dict, PyObject* more) {
  PyObject* duplicate = nullptr;
  const int status = _PyDict_MergeUniq(dict, more, &duplicate);
  if (status < 0) {
    _PyEval_FormatKwargsError(thread, callable, more, duplicate);
    Py_XDECREF(duplicate);
  }
  return status;
}

bool renamesAnnotators() { return false; }

// A signal between an `__enter__` and its block would skip the `__exit__`.
bool defersPoll(PyFrame* frame) {
  const std::span<const _Py_CODEUNIT> units = originalUnitsOf(_PyFrame_GetCode(frame));
  return !units.empty() && units[_PyInterpreterFrame_LASTI(frame) - 1].op.code == LOAD_SPECIAL;
}

static_assert(kLazyImportWatchers == 1 << MODULE_WATCHER_ID);

PyTypeObject* lazyImportType() { return &PyLazyImport_Type; }

PyObject* resolveIfLazy(PyThreadState* thread, PyObject* value, PyObject* name, PyObject* names) {
  if (value != nullptr && isLazyImport(value)) {
    Py_SETREF(value, _PyLazyImport_Reify(thread, value, name, names));
  }
  return value;
}

bool isEagerImport(int arg) { return (arg & 2) != 0; }

PyObject* performImport(PyThreadState* thread, PyFrame* frame, int arg, PyObject* level,
                        PyObject* members) {
  PyObject* name = PyTuple_GET_ITEM(_PyFrame_GetCode(frame)->co_names, arg >> kImportedNameShift);
  return isEagerImport(arg)
             ? _PyEval_ImportName(thread, frame->f_builtins, frame->f_globals, frame->f_locals,
                                  name, members, level)
             : _PyEval_LazyImportName(thread, frame->f_builtins, frame->f_globals, frame->f_locals,
                                      name, members, level, arg & 1);
}

PyObject* importMember(PyThreadState* thread, PyFrame* frame, PyObject* module, PyObject* name) {
  return isLazyImport(module) ? _PyEval_LazyImportFrom(thread, frame, module, name)
                              : _PyEval_ImportFrom(thread, module, name);
}

void refuseIterator(PyObject* owner, PyObject* result) {
  PyErr_Format(PyExc_TypeError, "%T.__iter__() must return an iterator, not %T", owner, result);
}

void refuseTruth(PyObject* owner, PyObject* result) {
  PyErr_Format(PyExc_TypeError, "%T.__bool__() must return a bool, not %T", owner, result);
}

void explainNonMapping(PyObject* operand) {
  PyObject* raised = PyErr_GetRaisedException();
  if (PyObject_HasAttrWithError(operand, &_Py_ID(keys)) == 0) {
    PyErr_Format(PyExc_TypeError, "'%T' object is not a mapping", operand);
    Py_DECREF(raised);
  } else {
    _PyErr_ChainExceptions1(raised);
  }
}

// A tool can have these events for one code object alone.
bool announceException(PyThreadState* thread, PyFrame* frame, int event, int unit) {
  const _PyCoMonitoringData* data = _PyFrame_GetCode(frame)->_co_monitoring;
  if ((data != nullptr ? data->active_monitors.tools[event]
                       : interpreter(&Interpreter::monitors).tools[event]) == 0) {
    return true;
  }
  PyObject* raised = PyErr_GetRaisedException();
  const bool isTold = _Py_call_instrumentation_arg(thread, event, frame,
                                                   _PyFrame_GetBytecode(frame) + unit, raised) == 0;
  isTold ? PyErr_SetRaisedException(raised) : Py_DECREF(raised);
  return isTold;
}

const int64_t kProfiledFrameOffset = offsetof(PyThreadState, last_profiled_frame);
static_assert(offsetof(PyThreadState, last_profiled_frame_seq) ==
              kProfiledFrameOffset + sizeof(PyFrame*));

PyObject* tupleOf(PyObject* const* items, Py_ssize_t count) {
  return PyTuple_FromArray(items, count);
}

std::span<const Release> knownReleases() {
  // A build with CPython's own JIT has one more field, which its headers leave out.
  static constexpr std::array kKnown{Release{.threadEnd = sizeof(void*)}, Release{}};
  return kKnown;
}

}  // namespace tierup::python

#endif

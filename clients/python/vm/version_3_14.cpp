#include "clients/python/vm/version.h"

#if PY_MINOR_VERSION == 14

namespace tierup::python {

int baseOpcodeOf(int opcode, int /*arg*/) { return opcode; }

bool isWalkedByIndex(const PyTypeObject* /*type*/) { return false; }
PyObject* nextByIndex(PyObject* /*sequence*/, Ref& /*index*/) { Py_UNREACHABLE(); }

PySendResult sendToIterator(PyThreadState* thread, PyFrame* frame, PyObject* iterator,
                            PyObject* sent, PyObject** result) {
  *result = sent == Py_None && PyIter_Check(iterator) != 0
                ? Py_TYPE(iterator)->tp_iternext(iterator)
                : PyObject_CallMethodOneArg(iterator, &_Py_ID(send), sent);
  if (*result != nullptr) {
    return PYGEN_NEXT;
  }
  if (PyErr_ExceptionMatches(PyExc_StopIteration) != 0) {
    _PyEval_MonitorRaise(thread, frame, frame->instr_ptr);
  }
  return _PyGen_FetchStopIterationValue(result) == 0 ? PYGEN_RETURN : PYGEN_ERROR;
}

std::optional<PyObject*> sliceInPlace(PyObject* /*container*/, PyObject* /*start*/,
                                      PyObject* /*stop*/) {
  return std::nullopt;
}

int mergeUniquely(PyThreadState* thread, PyObject* callable, PyObject* dict, PyObject* more) {
  constexpr int kRefuseDuplicates = 2;
  const int status = _PyDict_MergeEx(dict, more, kRefuseDuplicates);
  if (status < 0) {
    _PyEval_FormatKwargsError(thread, callable, more);
  }
  return status;
}

bool renamesAnnotators() { return Py_Version >= Py_PACK_FULL_VERSION(3, 14, 5, 0, 0); }
bool defersPoll(PyFrame* /*frame*/) { return false; }

PyTypeObject* lazyImportType() { return nullptr; }

PyObject* resolveIfLazy(PyThreadState* /*thread*/, PyObject* value, PyObject* /*name*/,
                        PyObject* /*names*/) {
  return value;
}

bool isEagerImport(int /*arg*/) { return true; }

PyObject* performImport(PyThreadState* thread, PyFrame* frame, int arg, PyObject* level,
                        PyObject* members) {
  PyObject* name = PyTuple_GET_ITEM(_PyFrame_GetCode(frame)->co_names, arg);
  return _PyEval_ImportName(thread, frame, name, members, level);
}

PyObject* importMember(PyThreadState* thread, PyFrame* /*frame*/, PyObject* module,
                       PyObject* name) {
  return _PyEval_ImportFrom(thread, module, name);
}

void refuseIterator(PyObject* /*owner*/, PyObject* result) {
  PyErr_Format(PyExc_TypeError, "iter() returned non-iterator of type '%.100s'",
               Py_TYPE(result)->tp_name);
}

void refuseTruth(PyObject* /*owner*/, PyObject* result) {
  PyErr_Format(PyExc_TypeError, "__bool__ should return bool, returned %s",
               Py_TYPE(result)->tp_name);
}

void explainNonMapping(PyObject* operand) {
  PyErr_Format(PyExc_TypeError, "'%.200s' object is not a mapping", Py_TYPE(operand)->tp_name);
}

bool announceException(PyThreadState* /*thread*/, PyFrame* frame, int event, int unit) {
  PyMonitoringState tools{interpreter(&Interpreter::monitors).tools[event], 0};
  auto* fire = event == PY_MONITORING_EVENT_RERAISE ? _PyMonitoring_FireReraiseEvent
                                                    : _PyMonitoring_FirePyUnwindEvent;
  fire = event == PY_MONITORING_EVENT_EXCEPTION_HANDLED ? _PyMonitoring_FireExceptionHandledEvent
                                                        : fire;
  return tools.active == 0 || fire(&tools, as(_PyFrame_GetCode(frame)),
                                   unit * static_cast<int>(sizeof(_Py_CODEUNIT))) == 0;
}

const int64_t kProfiledFrameOffset = 0;

PyObject* tupleOf(PyObject* const* items, Py_ssize_t count) {
  return _PyTuple_FromArray(items, count);
}

std::span<const Release> knownReleases() {
  static constexpr auto kKnown = std::to_array<Release>({
      {.patch = 0, .collector = Collector::IncrementalByAllocation},
      {.patch = 1, .collector = Collector::IncrementalByTracking, .threadEnd = 16},
      {.patch = 3, .collector = Collector::IncrementalByTracking, .threadEnd = 16, .ceval = 24},
      {.patch = 4,
       .collector = Collector::IncrementalByTracking,
       .threadEnd = 16,
       .ceval = 24,
       .thread = 8,
       .qsbr = 8},
      {.patch = 5, .threadEnd = 16, .ceval = 24, .thread = 8, .qsbr = 8, .gc = 24},
  });
  return kKnown;
}

}  // namespace tierup::python

#endif

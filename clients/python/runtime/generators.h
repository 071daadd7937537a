// Making generators and coroutines, and running native code in their frames.
#pragma once

#include "clients/python/runtime/frames.h"

namespace tierup::python {

inline bool isResumable(PyObject* generator) {
  return as<PyGenObject>(generator)->gi_frame_state < FRAME_EXECUTING;
}

/// Does the call of a generator function, whose frame has been pushed but not linked.
PyObject* makeGenerator(PyThreadState* thread, PyFrame* frame);

/// Whether `iter` of an instance runs no code of the program's, and fails only for lack of memory.
bool isPlainlyIterable(const PyTypeObject* type);

/// What a call of the function gives, with its cells, but with no parameters yet. Null, with
/// nothing raised, if that takes CPython. `iterable` is for Preamble::Iterates, or else null.
PyObject* startGenerator(PyThreadState* thread, PyFunctionObject* closure, const Function* function,
                         PyObject* iterable);

/// For native code that lacks the room to resume the generator of this frame itself.
PyObject* resumeCautiously(PyThreadState* thread, PyFrame* frame, Ref sent);

[[gnu::cold]] PyObject* resumeWithoutRoom(PyThreadState* thread, PyFrame* frame, tierup_code code,
                                          Arrival arrival);

/// `resume`, by way of the generator's own code.
[[gnu::always_inline]] inline PyObject* resumeFrame(PyThreadState* thread, PyGenObject* generator,
                                                    PyObject* sent, Arrival arrival) {
  PyFrame* frame = &generator->gi_iframe;
  _PyFrame_StackPush(frame, PyStackRef_FromPyObjectSteal(sent));
  generator->gi_frame_state = FRAME_EXECUTING;
  generator->gi_exc_state.previous_item = std::exchange(thread->exc_info, &generator->gi_exc_state);
  const Function* function = Function::running(frame);
  if (function == nullptr || !function->hasEntryCode() || !mayRunNatively(thread)) {
    noteInterpretedCall();
    return evaluate(thread, frame);
  }
  if (!StackRoom::isThere(thread, 0)) [[unlikely]] {
    return resumeWithoutRoom(thread, frame, function->entry, arrival);
  }
  link(thread, frame);
  return start(thread, frame, function->entry, arrival);
}

/// The generator that this one would only pass None on to; else null.
PyGenObject* delegateOf(PyGenObject* generator);

/// `resume` with None, for a generator in a `yield from`. A chain of them only passes values on, so
/// their frames are linked and unlinked in a loop, and just the innermost runs.
PyObject* resumeChain(PyThreadState* thread, PyGenObject* generator, Arrival arrival);

/// Runs a resumable generator to its next yield or its end. It takes over what is sent.
[[gnu::always_inline]] inline PyObject* resume(PyThreadState* thread, PyGenObject* generator,
                                               PyObject* sent, Arrival arrival) {
  return generator->gi_frame_state == FRAME_SUSPENDED_YIELD_FROM && sent == Py_None &&
                 PyGen_CheckExact(generator)
             ? resumeChain(thread, generator, arrival)
             : resumeFrame(thread, generator, sent, arrival);
}

/// From now on, C code that resumes a generator or a coroutine runs its native code. It must
/// come early, since C code may look the function up once for a whole loop.
void routeGenerators();

}  // namespace tierup::python

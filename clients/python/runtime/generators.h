// Generators and coroutines: making them, and resuming them straight into native code.
//
// Resuming one is a call of its Function, whose prologue moves the locals and the stack out of the
// generator; a yield moves them back. In between, the generator's slots mean nothing unless the
// frame is published. The caller tells a yield from a return by the generator's state.
#pragma once

#include "clients/python/runtime/frame.h"

namespace tierup::python {

inline bool hasFinished(PyObject* generator) {
  return as<PyGenObject>(generator)->gi_frame_state >= FRAME_COMPLETED;
}

/// Whether making a coroutine looks at the frames, as in asyncio's debug mode.
inline bool tracksOrigins(const PyThreadState* thread, const Function& callee) {
  return callee.isGenerator && thread->coroutine_origin_tracking_depth != 0;
}

/// The operand that a FOR_ITER, a SEND, or a call of `next` or `send` would resume; else null.
PyObject* generatorResumedBy(const Instruction& i, const Value* operands);
/// Null unless the generator can go on, and translations of its warm code are right for it.
Function* resumableFunctionOf(PyObject* generator);

/// A call of a generator's function. It takes over `values`: the function, then its parameters.
/// Null, with no effect, if it cannot.
PyObject* newGenerator(PyThreadState* thread, const Value* values, const Function* callee);
/// The prologue, for the driver.
void enterGenerator(PyThreadState* thread, Frame* frame);
/// YIELD_VALUE, for the driver.
void yieldValue(PyThreadState* thread, Frame* frame);

// What native code calls.

/// Makes a suspended generator own all of its stack. False if that holds a Position.
bool ownStack(PyGenObject* generator);
/// For a return: closes the generator, whose slots have moved out. Gives the reference to its
/// function; or null, with no effect, if CPython must do it.
PyObject* closeGenerator(PyThreadState* thread, PyGenObject* generator);

/// Makes C code that iterates generators, or sends to them, come here first.
void routeGenerators();

}  // namespace tierup::python

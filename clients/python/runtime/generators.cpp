#include "clients/python/runtime/generators.h"

#include <algorithm>
#include <span>

#include "clients/python/profile/builtins.h"
#include "clients/python/runtime/drive.h"
#include "clients/python/runtime/step.h"

namespace tierup::python {
namespace {

iternextfunc stockNext = nullptr;
sendfunc stockSend = nullptr;

/// Runs a generator in `frame`, up to its next yield. It takes over `sent`. Nothing, and no
/// effect, if CPython must do it.
[[gnu::always_inline]] inline std::optional<Status> run(PyThreadState* thread, Frame* caller,
                                                        Frame* frame, Function& function,
                                                        PyObject* generator, const Value& sent) {
  constexpr Place kEntry{0, Place::kPrologue};
  const int depth = caller != nullptr ? caller->depth : depthOf(thread);
  if ((as<PyGenObject>(generator)->gi_frame_state == FRAME_CREATED && !sent.is(Py_None)) ||
      !hasRoom(thread, frame, depth)) {
    return std::nullopt;
  }
  Segment::of(frame).top = caller;
  const tierup_action action = visitSite(function, kEntry);
  if (action == TIERUP_INTERPRET) {
    return std::nullopt;
  }
  frame->open(caller, depth, function, kEntry);
  frame->callable = Value::of(Py_NewRef(generator));
  frame->locals()[0] = sent;
  return action == TIERUP_RUN ? python::run(thread, frame, function.handle->sites[0].code)
                              : start(thread, frame, action);
}

/// Nothing if CPython must do it.
[[gnu::always_inline]] inline std::optional<PySendResult> sendFromC(PyObject* generator,
                                                                    PyObject* sent,
                                                                    PyObject** result) {
  PyThreadState* thread = PyThreadState_GetUnchecked();
  Function* function = thread->interp == interpreter ? resumableFunctionOf(generator) : nullptr;
  const bool mayGain = function != nullptr && isWorthEntering(*function, Entry::Resumption);
  Segment* segment = mayGain && !mustStandDown() ? Segment::acquire() : nullptr;
  if (segment == nullptr) {
    return std::nullopt;
  }
  const std::optional<Status> status =
      run(thread, nullptr, segment->first(), *function, generator, Value::of(Py_NewRef(sent)));
  *result = status && status != kRaised ? boxResult(segment->first()) : nullptr;
  segment->release();
  if (!status) {
    Py_DECREF(sent);
    return std::nullopt;
  }
  if (*result == nullptr) {
    return PYGEN_ERROR;
  }
  return hasFinished(generator) ? PYGEN_RETURN : PYGEN_NEXT;
}

PySendResult routedSend(PyObject* generator, PyObject* sent, PyObject** result) {
  const auto outcome = sendFromC(generator, sent != nullptr ? sent : Py_None, result);
  return outcome ? *outcome : stockSend(generator, sent, result);
}

PyObject* routedNext(PyObject* generator) {
  PyObject* result = nullptr;
  const auto outcome = sendFromC(generator, Py_None, &result);
  if (outcome == PYGEN_RETURN) {
    if (result != Py_None) {
      _PyGen_SetStopIterationValue(result);
    }
    Py_CLEAR(result);
  }
  return outcome ? result : stockNext(generator);
}

/// The end of a call of `next` or `send`.
bool stopIteration(Step& step, const Value& returned) {
  if (step.i.arg == 2) {
    releaseQuietly(returned);
    return step.give({step.operands[3].retained()});
  }
  PyObject* value = box(returned);
  if (value == nullptr) {
    return step.giveNew(nullptr);
  }
  if (step.goOutside()) {
    value == Py_None ? PyErr_SetNone(PyExc_StopIteration)
                     : static_cast<void>(_PyGen_SetStopIterationValue(value));
  }
  releaseQuietly(value);
  return false;
}

}  // namespace

PyObject* generatorResumedBy(const Instruction& i, const Value* operands) {
  const Value* candidate = i.opcode != CALL ? operands - 1 : nullptr;
  if (i.opcode == CALL && i.keywords < 0 && operands[0].isObject()) {
    if (operands[1].isNull()) {
      const bool isNext = operands[0].is(callableOf(Builtin::Next)) && (i.arg == 1 || i.arg == 2);
      candidate = isNext ? operands + 2 : nullptr;
    } else if (operands[0].is(callableOf(Builtin::Send)) && i.arg == 1) {
      candidate = operands + 1;
    }
  }
  const PyTypeObject* type = candidate != nullptr ? candidate->type() : nullptr;
  return type == &PyGen_Type || (type == &PyCoro_Type && i.opcode == SEND) ? candidate->object()
                                                                           : nullptr;
}

Function* resumableFunctionOf(PyObject* generator) {
  PyFrame* parked = &as<PyGenObject>(generator)->gi_iframe;
  Function* function = as<PyGenObject>(generator)->gi_frame_state < FRAME_EXECUTING
                           ? Function::of(_PyFrame_GetCode(parked))
                           : nullptr;
  return function != nullptr && function->isCallable && function->isGenerator &&
                 parked->f_globals == function->globals && parked->f_builtins == function->builtins
             ? function
             : nullptr;
}

PyObject* newGenerator(PyThreadState* thread, const Value* values, const Function* callee) {
  auto* closure = as<PyFunctionObject>(values[0].object());
  auto* generator = as<PyGenObject>(
      tracksOrigins(thread, *callee) ? nullptr : withoutError(_Py_MakeCoro(closure)));
  if (generator == nullptr) {
    return nullptr;
  }
  PyFrame* parked = &generator->gi_iframe;
  _PyFrame_Initialize(thread, parked, PyStackRef_FromPyObjectSteal(as(closure)), nullptr,
                      callee->code, callee->parameters, nullptr);
  _PyStackRef* slots = parked->localsplus;
  std::transform(values + 1, values + 1 + callee->parameters, slots, referenceTo);
  const Instruction* i = &callee->bytecode[0];
  for (; i->opcode != RETURN_GENERATOR; ++i) {
    if (i->opcode == MAKE_CELL) {
      const Value content = valueOf(slots[i->arg]);
      slots[i->arg] = referenceTo(Value::of(newCell(content.bits, content.tag())));
      continue;
    }
    for (int n = 0; n < i->arg; ++n) {
      slots[callee->locals - i->arg + n] =
          PyStackRef_FromPyObjectNew(PyTuple_GET_ITEM(closure->func_closure, n));
    }
  }
  parked->instr_ptr += i[1].start;
  parked->owner = FRAME_OWNED_BY_GENERATOR;
  generator->gi_frame_state = FRAME_CREATED;
  return as(generator);
}

void enterGenerator(PyThreadState* thread, Frame* frame) {
  const Function& function = frame->function();
  auto* generator = as<PyGenObject>(frame->callable.object());
  PyFrame* parked = &generator->gi_iframe;
  const Value sent = frame->locals()[0];
  *std::transform(parked->localsplus, parked->stackpointer, frame->locals(), valueOf) = sent;
  frame->moveTo(
      {function.bytecode.pcAt(static_cast<int>(parked->instr_ptr - _PyCode_CODE(function.code)))});
  generator->gi_frame_state = FRAME_EXECUTING;
  generator->gi_exc_state.previous_item = std::exchange(thread->exc_info, &generator->gi_exc_state);
}

void yieldValue(PyThreadState* thread, Frame* frame) {
  const Function& function = frame->function();
  const int pc = frame->place().pc;
  const Instruction& i = function.bytecode[pc];
  auto* generator = as<PyGenObject>(frame->callable.object());
  publish(thread, frame);
  surrender(frame, pc + 1, i.base());
  leaveChain(thread, frame);
  generator->gi_iframe.previous = nullptr;
  generator->gi_frame_state = static_cast<int8_t>(FRAME_SUSPENDED + i.arg);
  thread->exc_info = std::exchange(generator->gi_exc_state.previous_item, nullptr);
  if (frame->caller != nullptr) {
    recheck(thread, frame->caller);
  }
  frame->result() = frame->stack(function)[i.base()];
}

bool ownStack(PyGenObject* generator) {
  PyFrame* parked = &generator->gi_iframe;
  for (_PyStackRef& slot : std::span(_PyFrame_Stackbase(parked), parked->stackpointer)) {
    if (PyStackRef_IsTaggedInt(slot)) {
      return false;
    }
    slot = referenceTo(valueOf(slot));
  }
  return true;
}

PyObject* closeGenerator(PyThreadState* thread, PyGenObject* generator) {
  PyFrame* parked = &generator->gi_iframe;
  _PyErr_StackItem& handled = generator->gi_exc_state;
  if (parked->frame_obj != nullptr || parked->f_locals != nullptr ||
      (handled.exc_value != nullptr && handled.exc_value != Py_None)) {
    return nullptr;
  }
  handled.exc_value = nullptr;
  thread->exc_info = std::exchange(handled.previous_item, nullptr);
  parked->stackpointer = parked->localsplus;
  generator->gi_frame_state = FRAME_CLEARED;
  return PyStackRef_AsPyObjectSteal(std::exchange(parked->f_funcobj, PyStackRef_NULL));
}

std::optional<bool> resume(Step& step) {
  PyObject* generator = generatorResumedBy(step.i, step.operands);
  Function* function = generator != nullptr ? resumableFunctionOf(generator) : nullptr;
  if (function == nullptr) {
    return std::nullopt;
  }
  const bool isCall = step.i.opcode == CALL;
  const bool sends = isCall ? step[1] == generator : step.i.opcode == SEND;
  const Value sent = (sends ? step.operands[step.i.consumed - 1] : Value::of(Py_None)).retained();
  Frame* frame = Frame::at(step.operands + step.i.consumed);
  const std::optional<Status> status =
      run(step.thread, step.frame, frame, *function, generator, sent);
  if (!status) {
    releaseQuietly(sent);
    return std::nullopt;
  }
  step.seen |= kSeenPythonCall;
  return status != kRaised && completeResumption(step);
}

bool completeResumption(Step& step) {
  const Value result = step.operands[step.i.consumed];
  const bool isOver = hasFinished(generatorResumedBy(step.i, step.operands));
  if (step.i.opcode == CALL) {
    return isOver ? stopIteration(step, result) : step.give({result});
  }
  step.hasJumped = isOver;
  if (isOver && step.i.opcode == FOR_ITER) {
    releaseQuietly(result);
    return true;
  }
  return step.give({result});
}

bool send(Step& step) {
  if (const std::optional<bool> isDone = resume(step)) {
    return *isDone;
  }
  PyObject* result = nullptr;
  step.hasJumped = step.goOutside() && PyIter_Send(step[-1], step[0], &result) == PYGEN_RETURN;
  return step.give(result);
}

void routeGenerators() {
  if (stockNext == nullptr) {
    findResumers();
    stockNext = std::exchange(PyGen_Type.tp_iternext, routedNext);
    stockSend = std::exchange(PyGen_Type.tp_as_async->am_send, routedSend);
    PyCoro_Type.tp_as_async->am_send = routedSend;
  }
}

}  // namespace tierup::python

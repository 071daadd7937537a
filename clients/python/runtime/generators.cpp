#include "clients/python/runtime/generators.h"

#include "clients/python/runtime/drive.h"
#include "clients/python/runtime/step.h"

namespace tierup::python {
namespace {

iternextfunc stockNext = nullptr;
sendfunc stockSend = nullptr;

Function* functionOf(PyGenObject* generator) {
  const bool canResume = generator->gi_frame_state < FRAME_EXECUTING;
  return canResume ? Function::of(_PyFrame_GetCode(&generator->gi_iframe)) : nullptr;
}

/// Nothing if CPython must do it.
std::optional<PySendResult> sendFromC(PyObject* generator, PyObject* sent, PyObject** result) {
  PyThreadState* thread = PyThreadState_GetUnchecked();
  Function* function =
      thread->interp == interpreter ? functionOf(as<PyGenObject>(generator)) : nullptr;
  const bool mayGain = function != nullptr && isWorthEntering(*function, false);
  Segment* segment = mayGain && !mustStandDown() ? Segment::acquire() : nullptr;
  if (segment == nullptr) {
    return std::nullopt;
  }
  const std::optional<Status> status =
      resumeGenerator(thread, nullptr, segment->first(), generator, Value::of(Py_NewRef(sent)));
  *result = status && status != kRaised ? boxResult(segment->first()) : nullptr;
  segment->release();
  if (!status) {
    Py_DECREF(sent);
    return std::nullopt;
  }
  if (*result == nullptr) {
    return PYGEN_ERROR;
  }
  return status == kYielded ? PYGEN_NEXT : PYGEN_RETURN;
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

}  // namespace

std::optional<Status> resumeGenerator(PyThreadState* thread, Frame* caller, Frame* frame,
                                      PyObject* generator, const Value& sent) {
  auto* state = as<PyGenObject>(generator);
  PyFrame* parked = &state->gi_iframe;
  Function* function = functionOf(state);
  const int depth = caller != nullptr ? caller->depth : depthOf(thread);
  if (function == nullptr || !function->accepts(_PyFrame_GetFunction(parked)) ||
      (state->gi_frame_state == FRAME_CREATED && !sent.is(Py_None)) ||
      !hasRoom(thread, frame, depth)) {
    return std::nullopt;
  }
  Segment& segment = Segment::of(frame);
  segment.top = caller;
  const int pc =
      function->bytecode.pcAt(static_cast<int>(parked->instr_ptr - _PyCode_CODE(function->code)));
  const tierup_action action = visitSite(*function, {pc});
  if (action == TIERUP_INTERPRET) {
    return std::nullopt;
  }
  // It may be where the frame goes.
  const Value moved(sent.bits, sent.leaf);
  frame->open(caller, depth, *function, {pc});
  frame->shown = reinterpret_cast<uintptr_t>(parked) | Frame::kParked;
  frame->stack(*function)[adopt(frame, *function, parked)] = moved;
  state->gi_frame_state = FRAME_EXECUTING;
  state->gi_exc_state.previous_item = std::exchange(thread->exc_info, &state->gi_exc_state);
  return start(thread, frame, action);
}

bool returnGenerator(PyThreadState* thread, Frame* frame) {
  PyObject* callable = frame->callable.object();
  auto* generator = as<PyGenObject>(_Py_MakeCoro(as<PyFunctionObject>(callable)));
  if (generator == nullptr) {
    return false;
  }
  PyFrame* parked = &generator->gi_iframe;
  _PyFrame_Initialize(thread, parked, PyStackRef_FromPyObjectBorrow(callable), nullptr,
                      frame->function().code, 0, nullptr);
  parked->owner = FRAME_OWNED_BY_GENERATOR;
  frame->shown = reinterpret_cast<uintptr_t>(parked) | Frame::kParked;
  surrender(frame, frame->place().pc + 1, 0);
  generator->gi_frame_state = FRAME_CREATED;
  leaveChain(thread, frame);
  frame->result() = Value::of(as(generator));
  return true;
}

void yieldValue(PyThreadState* thread, Frame* frame) {
  const Function& function = frame->function();
  const int pc = frame->place().pc;
  const Instruction& i = function.bytecode[pc];
  PyGenObject* generator = _PyGen_GetGeneratorFromFrame(frame->pyFrame());
  surrender(frame, pc + 1, i.base());
  leaveChain(thread, frame);
  generator->gi_iframe.previous = nullptr;
  generator->gi_frame_state = static_cast<int8_t>(FRAME_SUSPENDED + i.arg);
  thread->exc_info = std::exchange(generator->gi_exc_state.previous_item, nullptr);
  if (frame->isLinked() && frame->caller != nullptr) {
    recheck(thread, frame->caller);
  }
  frame->result() = frame->stack(function)[i.base()];
}

bool send(Step& step) {
  const PyTypeObject* type = step.operands[-1].type();
  if (type == &PyGen_Type || type == &PyCoro_Type) {
    if (const auto status = resumeGenerator(step.thread, step.frame, Frame::at(step.operands),
                                            step[-1], step.operands[0])) {
      step.hasJumped = status == kReturned;
      step.operands[0] = status != kRaised ? step.operands[0] : Value();
      return status != kRaised;
    }
  }
  PyObject* result = nullptr;
  step.hasJumped = step.goOutside() && PyIter_Send(step[-1], step[0], &result) == PYGEN_RETURN;
  return step.give(result);
}

void routeGenerators() {
  if (stockNext == nullptr) {
    stockNext = std::exchange(PyGen_Type.tp_iternext, routedNext);
    stockSend = std::exchange(PyGen_Type.tp_as_async->am_send, routedSend);
    PyCoro_Type.tp_as_async->am_send = routedSend;
  }
}

}  // namespace tierup::python

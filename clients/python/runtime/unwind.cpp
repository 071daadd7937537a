#include "clients/python/runtime/unwind.h"

#include <tuple>

#include "clients/python/runtime/attributes.h"

namespace tierup::python {
namespace {

using Fire = int (*)(PyMonitoringState*, PyObject*, int32_t);

/// A tool may have attached during the call that raised. False if its callback raises in turn.
bool tellTools(int event, Fire fire, PyFrame* frame, int unit) {
  PyMonitoringState tools{interpreter().monitors.tools[event], 0};
  return tools.active == 0 || fire(&tools, as(_PyFrame_GetCode(frame)),
                                   unit * static_cast<int>(sizeof(_Py_CODEUNIT))) == 0;
}

}  // namespace

void addToTraceback(PyFrame* frame) {
  if (!_PyFrame_IsIncomplete(frame)) {
    // If there is no memory for the frame object, asking for it clears the exception.
    PyObject* raised = PyErr_GetRaisedException();
    PyFrameObject* object = PyEval_GetFrame();
    PyErr_SetRaisedException(raised);
    if (object != nullptr) {
      PyTraceBack_Here(object);
    }
  }
}

bool unwind(PyThreadState* thread, PyFrame* frame) {
  const Stack stack{thread, frame};
  const Function& function = *Function::of(stack.code());
  int pc = function.pcOf(frame);
  const int origin = std::exchange(state.reraisedFrom, State::kNewException);
  state.isOutOfMemory = false;
  if (origin == State::kNewException) {
    // It has kept its owner for a hook.
    if (const Instruction& i = function.bytecode[pc];
        i.opcode == LOAD_ATTR && stack.depth() >= i.depth) {
      nameMissingAttribute(stack.peek(stack.depth() - i.base()), stack.name(i.arg >> 1));
    }
    std::ignore = stack.raised();
    addToTraceback(frame);
    _PyEval_MonitorRaise(thread, frame, frame->instr_ptr);
  } else {
    frame->instr_ptr = origin >= 0 ? _PyFrame_GetBytecode(frame) + origin : frame->instr_ptr;
    tellTools(PY_MONITORING_EVENT_RERAISE, _PyMonitoring_FireReraiseEvent, frame,
              function.bytecode[pc].unit);
  }
  while (function.bytecode[pc].handler >= 0) {
    const Handler& handler = function.bytecode.handler(function.bytecode[pc].handler);
    pc = handler.pc;
    stack.drop(stack.depth() - handler.depth);
    if (handler.pushesPosition) {
      stack.push(PyStackRef_TagInt(_PyInterpreterFrame_LASTI(frame)));
    }
    const int start = function.bytecode[pc].start;
    if (tellTools(PY_MONITORING_EVENT_EXCEPTION_HANDLED, _PyMonitoring_FireExceptionHandledEvent,
                  frame, start)) {
      stack.push(PyErr_GetRaisedException());
      frame->instr_ptr = _PyFrame_GetBytecode(frame) + start;
      return true;
    }
  }
  stack.drop(stack.depth());
  return false;
}

void popAfterUnwinding(PyThreadState* thread, PyFrame* frame) {
  tellTools(PY_MONITORING_EVENT_PY_UNWIND, _PyMonitoring_FirePyUnwindEvent, frame,
            _PyInterpreterFrame_LASTI(frame));
  unlink(thread, frame);
  _PyEval_FrameClearAndPop(thread, frame);
}

Outcome catchException(Stack stack) {
  unwind(stack.thread, stack.frame);
  return stack.goOn();
}

void propagateException(Stack stack) {
  unwind(stack.thread, stack.frame);
  // No frame stands for the native code that this returns to.
  ++state.openEntries;
  popAfterUnwinding(stack.thread, stack.frame);
  --state.openEntries;
  state.result = nullptr;
  noticeTools();
}

}  // namespace tierup::python

#include "clients/python/runtime/unwind.h"

#include <tuple>

#include "clients/python/runtime/attributes.h"

namespace tierup::python {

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
    announceException(thread, frame, PY_MONITORING_EVENT_RERAISE, function.bytecode[pc].unit);
  }
  while (function.bytecode[pc].handler >= 0) {
    const Handler& handler = function.bytecode.handler(function.bytecode[pc].handler);
    pc = handler.pc;
    stack.drop(stack.depth() - handler.depth);
    if (handler.pushesPosition) {
      stack.push(PyStackRef_TagInt(_PyInterpreterFrame_LASTI(frame)));
    }
    const int start = function.bytecode[pc].start;
    // A tool may have attached during the call that raised.
    if (announceException(thread, frame, PY_MONITORING_EVENT_EXCEPTION_HANDLED, start)) {
      stack.push(PyErr_GetRaisedException());
      frame->instr_ptr = _PyFrame_GetBytecode(frame) + start;
      return true;
    }
  }
  stack.drop(stack.depth());
  return false;
}

void popAfterUnwinding(PyThreadState* thread, PyFrame* frame) {
  announceException(thread, frame, PY_MONITORING_EVENT_PY_UNWIND, _PyInterpreterFrame_LASTI(frame));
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

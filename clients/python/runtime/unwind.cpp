#include "clients/python/runtime/unwind.h"

#include <array>

#include "clients/python/runtime/objects.h"
#include "clients/python/runtime/publish.h"

namespace tierup::python {
namespace {

/// A RERAISE that lies in no `try` of this code. CPython takes its distance from the code, cut to
/// 32 bits, as its offset, so there are two to choose from.
_Py_CODEUNIT* reraiseOutside(PyCodeObject* code) {
  static std::array<_Py_CODEUNIT, size_t{1} << 21U> units;
  const bool isInside =
      static_cast<uint32_t>(units.data() - _PyCode_CODE(code)) < static_cast<size_t>(Py_SIZE(code));
  _Py_CODEUNIT* chosen = isInside ? &units.back() - 1 : units.data();
  chosen->op = {RERAISE, 1};
  return chosen;
}

/// Whether the frame's stack has room for the operands of a RERAISE. One that has not is in no
/// `try` anywhere, so the interpreter can simply be told of an error.
bool canReraise(const Frame* frame) { return frame->function().code->co_stacksize >= 2; }

/// `unit` is where the frame is said to be from here on.
std::optional<Status> findHandler(PyThreadState* thread, Frame* frame, int pc, int depth,
                                  int unit) {
  const Function& function = frame->function();
  const int index = function.bytecode[pc].handler;
  Value* stack = frame->stack(function);
  for (const int kept = index >= 0 ? function.bytecode.handler(index).depth : 0; depth > kept;) {
    releaseQuietly(stack[--depth]);
  }
  PyFrame* shown = frame->shown;
  _Py_CODEUNIT* position = shown->instr_ptr = _PyCode_CODE(function.code) + unit;
  if (hasSetAside()) {
    freeSetAside();
    recheck(thread, frame);
  }
  const bool isBorrowed = Segment::of(frame).borrowed == frame;
  if (index < 0 && !isBorrowed) {
    tearDown(thread, frame, position);
    return kRaised;
  }
  if (index < 0 && !canReraise(frame)) {
    surrender(frame, pc, 0);
    shown->instr_ptr = position;
    return kRaised;
  }
  if (index < 0 || function.bytecode.handler(index).pushesPosition) {
    stack[depth++] = {unit, Leaf::Position};
  }
  stack[depth++] = Value::of(PyErr_GetRaisedException());
  if (index < 0) {
    surrender(frame, pc, depth);
    shown->instr_ptr = reraiseOutside(function.code);
    return kHandedBack;
  }
  frame->moveTo({function.bytecode.handler(index).pc});
  return std::nullopt;
}

}  // namespace

std::optional<Status> unwind(PyThreadState* thread, Frame* frame, int pc, int depth) {
  frame->moveTo({pc});
  publish(thread, frame);
  PyFrame* shown = frame->shown;
  const bool isLeftToInterpreter = Segment::of(frame).borrowed == frame && !canReraise(frame);
  if (!_PyFrame_IsIncomplete(shown) && !isLeftToInterpreter) {
    if (PyFrameObject* object = PyEval_GetFrame()) {
      PyTraceBack_Here(object);
    } else {
      PyErr_NoMemory();
    }
    if (mustStandDown()) {
      _PyEval_MonitorRaise(thread, shown, shown->instr_ptr);
    }
  }
  return findHandler(thread, frame, pc, depth, frame->function().bytecode[pc].unit);
}

std::optional<Status> reraise(PyThreadState* thread, Frame* frame) {
  const int pc = frame->place().pc;
  const Instruction& i = frame->function().bytecode[pc];
  const Value* exception = frame->stack(frame->function()) + i.base();
  publish(thread, frame);
  PyErr_SetRaisedException(exception->object());
  return findHandler(thread, frame, pc, i.base(),
                     i.arg != 0 ? static_cast<int>(exception[-i.arg].bits) : i.unit);
}

Status handOver(PyThreadState* thread, Frame* frame) {
  const int pc = frame->place().pc;
  if (!frame->isLinked()) {
    publish(thread, frame);
  }
  surrender(frame, pc, frame->function().bytecode[pc].depth);
  if (Segment::of(frame).borrowed == frame) {
    return kHandedBack;
  }
  PyFrame* shown = frame->shown;
  leaveChain(thread, frame);
  PyObject* result = _PyEval_EvalFrameDefault(thread, shown, 0);
  if (frame->caller != nullptr) {
    recheck(thread, frame->caller);
  }
  if (result == nullptr) {
    return kRaised;
  }
  frame->result() = Value::of(result);
  return kReturned;
}

}  // namespace tierup::python

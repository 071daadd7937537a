#include "clients/python/runtime/unmade_exceptions.h"

#include <algorithm>
#include <bit>

#include "clients/python/runtime/allocate.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/keys.h"
#include "clients/python/runtime/numbers.h"
#include "clients/python/runtime/release.h"
#include "clients/python/runtime/unwind.h"

namespace tierup::python {
namespace {

Cause causeOf(PyObject* note) { return std::bit_cast<Cause>(intOf(PyTuple_GET_ITEM(note, 0))); }

/// In the innermost frame, which is at the instruction.
void raise(Stack stack, PyObject* note) {
  const Cause cause = causeOf(note);
  PyObject* type = PyTuple_GET_ITEM(note, kClassOfNote);
  const std::span<PyObject* const> arguments = itemsOf(note).last(cause.arguments);
  switch (cause.failure) {
    case Failure::Raised:
      return PyErr_SetRaisedException(Py_NewRef(arguments[0]));
    case Failure::Constructed:
      if (PyObject* made = PyObject_Vectorcall(type, arguments.data(), cause.arguments, nullptr)) {
        PyErr_SetObject(type, made);
        Py_DECREF(made);
      }
      return;
    case Failure::Attribute: {
      const Bytecode& bytecode = Function::of(stack.code())->bytecode;
      PyObject* name = stack.name(bytecode[bytecode.pcAt(cause.unit)].arg >> 1);
      PyErr_Format(type, "'%.100s' object has no attribute '%U'", Py_TYPE(arguments[0])->tp_name,
                   name);
      return nameMissingAttribute(arguments[0], name);
    }
    case Failure::ListIndex:
      return PyErr_SetString(type, "list index out of range");
    case Failure::TupleIndex:
      return PyErr_SetString(type, "tuple index out of range");
    case Failure::StringIndex:
      return PyErr_SetString(type, "string index out of range");
  }
}

/// The callee's frame goes where it was inlined, and is left for the caller to pop.
void raiseInCallee(PyThreadState* thread, PyObject* note) {
  const Cause cause = causeOf(note);
  const std::span<PyObject* const> contents =
      itemsOf(note).first(Py_SIZE(note) - cause.arguments).subspan(kClassOfNote + 1);
  auto* frame = as<PyFrame>(thread->datastack_top);
  frame->f_funcobj = PyStackRef_FromPyObjectNew(contents.back());
  pushFrame(thread, frame);
  std::ranges::transform(
      contents.first(contents.size() - 1), frame->localsplus, [](PyObject* each) {
        return each != nullptr ? PyStackRef_FromPyObjectNew(each) : PyStackRef_NULL;
      });
  frame->instr_ptr = _PyFrame_GetBytecode(frame) + cause.unit;
  raise({thread, frame}, note);
  addToTraceback(frame);
}

}  // namespace

Outcome catchBlindly(Stack stack, PyObject* a, PyObject* b, PyObject* c, PyObject* d) {
  PyObject* exception = stack.thread->current_exception;
  const auto isCaughtBy = [&](PyObject* type) {
    return type != nullptr && PyObject_TypeCheck(exception, as<PyTypeObject>(type)) != 0;
  };
  const Bytecode& bytecode = Function::of(stack.code())->bytecode;
  const Instruction& i = bytecode[bytecode.pcAt(_PyInterpreterFrame_LASTI(stack.frame))];
  // An operand that is still there, such as the owner of a missing attribute, is `unwind`'s.
  if (exception == nullptr || stack.depth() > i.base() ||
      state.reraisedFrom != State::kNewException || state.isOutOfMemory ||
      !std::ranges::any_of(std::array{a, b, c, d}, isCaughtBy)) {
    return catchException(stack);
  }
  stack.drop(stack.depth() - bytecode.handler(i.handler).depth);
  if (Py_REFCNT(exception) != 1 || Py_TYPE(exception)->tp_finalize != nullptr ||
      !isCurrent(stack.frame)) {
    return catchException(stack);
  }
  exception = PyErr_GetRaisedException();
  PyObject* note = newTuple(3);
  if (note == nullptr) {
    PyErr_SetRaisedException(exception);
    return catchException(stack);
  }
  const Cause cause{Failure::Raised, 1, static_cast<uint16_t>(i.unit)};
  PyTuple_SET_ITEM(note, 0, makeInt(std::bit_cast<int64_t>(cause), 1, nullptr));
  PyTuple_SET_ITEM(note, kClassOfNote, Py_None);
  PyTuple_SET_ITEM(note, 2, exception);
  stack.push(note);
  return kJump;
}

int64_t raiseFromCallee(PyThreadState* thread, PyObject* note) {
  raiseInCallee(thread, note);
  Py_DECREF(note);
  {
    const ExceptionAside aside;
    releaseDeferred();
  }
  popAfterUnwinding(thread, thread->current_frame);
  state.result = nullptr;
  noticeTools();
  return 0;
}

void makeException(Stack stack, Stage stage) {
  const Function& function = *Function::of(stack.code());
  const Bytecode& bytecode = function.bytecode;
  const int pc = function.pcOf(stack.frame);
  if (stage == Stage::Ran || !bytecode[pc].isInBlindHandler ||
      (bytecode[pc].opcode == POP_EXCEPT && stage != Stage::Start)) {
    return;
  }
  Ref& slot = _PyFrame_Stackbase(stack.frame)[bytecode.previousExceptionAt(pc)];
  PyObject* note = objectOf(slot);
  if (!PyTuple_CheckExact(note)) {
    return;
  }
  const Cause cause = causeOf(note);
  _Py_CODEUNIT* position =
      std::exchange(stack.frame->instr_ptr, _PyFrame_GetBytecode(stack.frame) +
                                                (cause.call != 0 ? cause.call - 1 : cause.unit));
  if (cause.call != 0) {
    raiseInCallee(stack.thread, note);
    popAfterUnwinding(stack.thread, stack.thread->current_frame);
  } else {
    raise(stack, note);
  }
  addToTraceback(stack.frame);
  PyObject* exception = PyErr_GetRaisedException();
  slot = PyStackRef_None;
  freeOrDefer(note);
  // What unwinding has dropped is finalized before the handler starts.
  if (stage == Stage::Start && !bytecode[pc - 1].isInBlindHandler) {
    releaseDeferred();
  }
  stack.frame->instr_ptr = position;
  PyObject* previous = std::exchange(stack.thread->exc_info->exc_value, exception);
  slot = PyStackRef_FromPyObjectSteal(previous != nullptr ? previous : Py_None);
}

}  // namespace tierup::python

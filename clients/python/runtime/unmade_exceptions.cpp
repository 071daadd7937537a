#include "clients/python/runtime/unmade_exceptions.h"

#include <algorithm>

#include "clients/python/runtime/allocate.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/numbers.h"
#include "clients/python/runtime/release.h"
#include "clients/python/runtime/unwind.h"

namespace tierup::python {
namespace {

void raise(Failure failure, PyObject* object, PyObject* name) {
  switch (failure) {
    case Failure::Raised:
      return PyErr_SetRaisedException(Py_NewRef(object));
    case Failure::Key:
      return _PyErr_SetKeyError(object);
    case Failure::Attribute:
      PyErr_Format(PyExc_AttributeError, "'%.100s' object has no attribute '%U'",
                   Py_TYPE(object)->tp_name, name);
      return nameMissingAttribute(object, name);
    case Failure::StringIndex:
      return PyErr_SetString(PyExc_IndexError, "string index out of range");
    default:
      PyErr_SetString(PyExc_IndexError, failure == Failure::ListIndex ? "list index out of range"
                                                                      : "tuple index out of range");
  }
}

}  // namespace

PyObject* exceptionClassOf(Failure failure) {
  if (failure == Failure::Key || failure == Failure::Attribute) {
    return failure == Failure::Key ? PyExc_KeyError : PyExc_AttributeError;
  }
  return PyExc_IndexError;
}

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
  PyObject* note = newTuple(2);
  if (note == nullptr) {
    PyErr_SetRaisedException(exception);
    return catchException(stack);
  }
  PyTuple_SET_ITEM(note, 0, makeInt(codeOf(Failure::Raised, i.unit), 1, nullptr));
  PyTuple_SET_ITEM(note, 1, exception);
  stack.push(note);
  return kJump;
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
  const int64_t code = intOf(PyTuple_GET_ITEM(note, 0));
  const auto failure = static_cast<Failure>(code % kFailures);
  const Instruction& i = bytecode[bytecode.pcAt(static_cast<int>(code / kFailures))];
  _Py_CODEUNIT* position =
      std::exchange(stack.frame->instr_ptr, _PyFrame_GetBytecode(stack.frame) + i.unit);
  raise(failure, PyTuple_GET_ITEM(note, 1),
        failure == Failure::Attribute ? stack.name(i.arg >> 1) : nullptr);
  addToTraceback(stack.frame);
  stack.frame->instr_ptr = position;
  PyObject* previous = std::exchange(stack.thread->exc_info->exc_value, PyErr_GetRaisedException());
  slot = PyStackRef_FromPyObjectSteal(previous != nullptr ? previous : Py_None);
  freeOrDefer(note);
}

}  // namespace tierup::python

#include "clients/python/runtime/calls.h"

#include <algorithm>
#include <optional>
#include <span>

#include "clients/python/runtime/generators.h"

namespace tierup::python {
namespace {

/// More arguments than this take CPython's own way from C.
constexpr size_t kMostRoutedArguments = 12;

/// Gives the function back to CPython, whose calls of it then take no C stack, and are specialised.
void unroute(PyFunctionObject* function) {
  function->vectorcall = state.stockVectorcall;
  _PyFunction_SetVersion(function, as<PyCodeObject>(function->func_code)->co_version);
}

// The interpreter moves its operands into the frame of a function that is not routed, so that an
// argument dies when the callee drops it. For a routed one it keeps them, unless they are taken.

/// The stack's last `oparg` arguments, if the interpreter is making this very call. A receiver is
/// not among them: the interpreter has a copy of that.
std::optional<std::span<Ref>> operandsOfCall(PyFrame* caller, int opcode, PyObject* callable,
                                             std::span<PyObject* const> arguments) {
  const size_t count = caller->instr_ptr->op.arg;
  if (count > arguments.size()) {
    return std::nullopt;
  }
  Ref* first = caller->stackpointer - (opcode == CALL_KW ? 1 : 0) - count;
  return first - 2 >= caller->localsplus && objectOf(first[-2]) == callable &&
                 std::ranges::equal(std::span(first, count), arguments.last(count), {}, objectOf)
             ? std::optional(std::span(first, count))
             : std::nullopt;
}

bool isOnlyReference(Ref reference) {
  return PyStackRef_RefcountOnObject(reference) != 0 && Py_REFCNT(objectOf(reference)) == 1;
}

void replaceWithNone(std::span<PyObject* const> objects) {
  for (PyObject* const& object : objects) {
    Py_DECREF(std::exchange(const_cast<PyObject*&>(object), Py_None));
  }
}

/// Empties what a call with stars was made from, if the interpreter is making this very call.
[[gnu::noinline]] void dropSpreadOperands(PyFrame* caller, PyObject* callable,
                                          std::span<PyObject* const> arguments, bool hasKeywords) {
  const Ref* top = caller->stackpointer;
  if (top - 4 < _PyFrame_Stackbase(caller) || objectOf(top[-4]) != callable ||
      !PyTuple_CheckExact(objectOf(top[-2]))) {
    return;
  }
  const std::span items(_PyTuple_ITEMS(objectOf(top[-2])), PyTuple_GET_SIZE(objectOf(top[-2])));
  if (hasKeywords) {
    // CPython has copied the arguments, and taken references to them.
    PyObject* named = objectOf(top[-1]);
    if (named == nullptr || items.size() + PyDict_GET_SIZE(named) != arguments.size() ||
        !std::ranges::equal(items, arguments.first(items.size()))) {
      return;
    }
    replaceWithNone(arguments.subspan(kUnpackingHoldsPositional ? 0 : items.size()));
    if (isOnlyReference(top[-1])) {
      PyDict_Clear(named);
    }
  }
  if ((hasKeywords || items.data() == arguments.data()) && isOnlyReference(top[-2])) {
    replaceWithNone(items);
  }
}

bool takesExactly(const PyCodeObject* code, size_t positional, const PyObject* keywords) {
  return keywords == nullptr && std::cmp_equal(positional, code->co_argcount) &&
         code->co_kwonlyargcount == 0 &&
         (code->co_flags & (CO_VARARGS | CO_VARKEYWORDS | CO_OPTIMIZED)) == CO_OPTIMIZED;
}

[[gnu::always_inline]] inline PyFrame* pushExactly(PyThreadState* thread, Ref callable,
                                                   const PyCodeObject* code, const Ref* arguments) {
  PyFrame* frame = _PyFrame_PushUnchecked(thread, callable, code->co_nlocalsplus, nullptr);
  // They have just been stored one by one, so a vector load would stall.
#pragma GCC unroll 1
  for (int n = 0; n < code->co_nlocalsplus; ++n) {
    *static_cast<volatile uintptr_t*>(&frame->localsplus[n].bits) =
        n < code->co_argcount ? arguments[n].bits : PyStackRef_NULL.bits;
  }
  return frame;
}

[[gnu::always_inline]] inline PyObject* runFunction(PyThreadState* thread, const Function& function,
                                                    Ref callable, const Ref* arguments,
                                                    size_t positional, PyObject* keywords,
                                                    Arrival arrival) {
  PyFrame* frame = nullptr;
  if (takesExactly(function.code, positional, keywords)) {
    frame = pushExactly(thread, callable, function.code, arguments);
  } else {
    frame = _PyEvalFramePushAndInit(thread, callable, nullptr, arguments, positional, keywords,
                                    thread->current_frame);
    if (frame == nullptr) {
      return nullptr;
    }
    // Comparing the keywords may have run anything.
    noticeTools();
    if (!state.isActive || _PyFrame_GetCode(frame) != function.code) {
      return evaluate(thread, frame);
    }
  }
  link(thread, frame);
  return start(thread, frame, function.entry, arrival);
}

[[gnu::noinline]] PyObject* interpretCall(PyThreadState* thread, Ref callable, const Ref* arguments,
                                          size_t positional, PyObject* keywords) {
  noteInterpretedCall();
  const auto* closure = as<PyFunctionObject>(objectOf(callable));
  auto* code = as<PyCodeObject>(closure->func_code);
  PyFrame* frame = nullptr;
  if (takesExactly(code, positional, keywords) &&
      _PyThreadState_HasStackSpace(thread, code->co_framesize)) {
    frame = pushExactly(thread, callable, code, arguments);
  } else {
    PyObject* names =
        (code->co_flags & CO_OPTIMIZED) != 0 ? nullptr : Py_NewRef(closure->func_globals);
    frame = _PyEvalFramePushAndInit(thread, callable, names, arguments, positional, keywords,
                                    thread->current_frame);
    if (frame == nullptr) {
      return nullptr;
    }
  }
  return (_PyFrame_GetCode(frame)->co_flags & kGeneratorFlags) != 0 && state.isActive
             ? makeGenerator(thread, frame)
             : evaluate(thread, frame);
}

/// `function` is what is behind the callable, or null.
[[gnu::always_inline]] inline PyObject* callWarm(PyThreadState* thread, const Function* function,
                                                 Ref callable, const Ref* arguments,
                                                 size_t positional, PyObject* keywords,
                                                 Arrival arrival) {
  if (function != nullptr && !function->isGenerator && function->hasEntryCode() &&
      mayRunNatively(thread)) {
    if (const StackRoom room(thread, function->code->co_framesize); room) {
      return runFunction(thread, *function, callable, arguments, positional, keywords, arrival);
    }
  }
  return interpretCall(thread, callable, arguments, positional, keywords);
}

}  // namespace

PyObject* callFunction(PyThreadState* thread, Ref callable, const Ref* arguments, size_t positional,
                       PyObject* keywords) {
  return callWarm(thread, Function::behind(objectOf(callable)), callable, arguments, positional,
                  keywords, kCalledNatively);
}

PyObject* callAboveWord(PyThreadState* thread, PyObject* callable, PyObject* argument, void* word,
                        Arrival arrival) {
  noticeTools();
  const Function* function = isCalledInPlace(callable) ? Function::behind(callable) : nullptr;
  if (function == nullptr || !function->hasEntryCode() ||
      !StackRoom::isThere(thread, function->code->co_framesize + 1)) {
    return PyObject_CallOneArg(callable, argument);
  }
  *thread->datastack_top++ = static_cast<PyObject*>(word);
  const Ref owned = PyStackRef_FromPyObjectNew(argument);
  PyObject* result =
      callWarm(thread, function, PyStackRef_FromPyObjectNew(callable), &owned, 1, nullptr, arrival);
  --thread->datastack_top;
  return result;
}

PyObject* callWithoutRoom(PyThreadState* thread, PyFrame* callee) {
  const Ref callable = callee->f_funcobj;
  const Function& function = *Function::behind(objectOf(callable));
  const Ref* parameters = callee->localsplus;
  const StackRoom room(thread, function.code->co_framesize);
  if (!room) {
    std::for_each_n(parameters, function.parameters, PyStackRef_CLOSE);
    PyStackRef_CLOSE(callable);
    return PyErr_NoMemory();
  }
  auto* frame = as<PyFrame>(thread->datastack_top);
  frame->f_funcobj = callable;
  std::copy_n(parameters, frame != callee ? function.parameters : 0, frame->localsplus);
  const bool isNative = mayRunNatively(thread);
  pushFrame(thread, frame);
  return isNative ? run(thread, frame, function.entry, kCalledNatively)
                  : finish(thread, frame, stoppedAt(Stage::Entry));
}

PyObject* callRouted(PyObject* callable, PyObject* const* arguments, size_t count,
                     PyObject* keywords) {
  PyThreadState* thread = holderOfLock();
  const size_t positional = PyVectorcall_NARGS(count);
  const size_t total = positional + (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0);
  if (thread->interp != mainInterpreter() || total > kMostRoutedArguments) {
    return state.stockVectorcall(callable, arguments, count, keywords);
  }
  noticeTools();
  const Function* function = Function::behind(callable);
  if (function == nullptr || !function->hasEntryCode() || !state.isActive ||
      !hasNativeStack(thread)) [[unlikely]] {
    unroute(as<PyFunctionObject>(callable));
  }
  std::array<Ref, kMostRoutedArguments> owned;  // NOLINT(*-member-init)
  PyFrame* caller = thread->current_frame;
  const int opcode =
      caller != nullptr && caller->owner < FRAME_OWNED_BY_INTERPRETER ? opcodeOf(caller) : NOP;
  const std::span given(arguments, total);
  if (const std::optional<std::span<Ref>> moved =
          opcode == CALL || opcode == CALL_KW ? operandsOfCall(caller, opcode, callable, given)
                                              : std::nullopt) {
    const size_t kept = total - moved->size();
    for (size_t n = 0; n < total; ++n) {
      owned[n] = n < kept ? PyStackRef_Borrow(PyStackRef_FromPyObjectSteal(arguments[n]))
                          : std::exchange((*moved)[n - kept], PyStackRef_None);
    }
  } else {
    for (size_t n = 0; n < total; ++n) {
      owned[n] = PyStackRef_FromPyObjectNew(arguments[n]);
    }
    if (opcode == CALL_FUNCTION_EX) {
      dropSpreadOperands(caller, callable, given, keywords != nullptr);
    }
  }
  return callWarm(thread, function, PyStackRef_FromPyObjectNew(callable), owned.data(), positional,
                  keywords, kEntered);
}

void routeIfCompiled(PyObject* function) {
  const Function* warm = Function::behind(function);
  auto* closure = as<PyFunctionObject>(function);
  // Any function may come to be a method, whose receiver the interpreter would keep alive.
  if (warm != nullptr && warm->hasEntryCode() && !warm->isGenerator &&
      !warm->assignsFirstParameter && warm->parameters <= static_cast<int>(kMostRoutedArguments) &&
      closure->vectorcall == state.stockVectorcall) {
    PyFunction_SetVectorcall(closure, callRouted);
  }
}

}  // namespace tierup::python

// Exceptions that a blind handler catches, from its own frame or from an inlined callee. Native
// code runs its body with a note in place of what PUSH_EXC_INFO would have saved, and only an exit
// from there makes the exception, its traceback, or the callee's frame.
//
// The note is a tuple, which the real thing never is. It has a Cause as an int; the exception's
// class; a callee's locals and function, if it is from one; and the arguments. It drops them in the
// order in which the exception and its traceback would.
#pragma once

#include "clients/python/runtime/stack.h"

namespace tierup::python {

/// The arguments are the exception, those of its class, or the attribute's owner. An index has
/// none.
enum class Failure : uint8_t { Raised, Constructed, Attribute, ListIndex, TupleIndex, StringIndex };

struct Cause {
  static constexpr int kCallShift = 32;

  Failure failure;
  uint8_t arguments;
  /// The code unit that raised.
  uint16_t unit;
  /// For a note from a callee, one more than the caller's unit. It is the inlined frame's word.
  uint32_t call = 0;
};
static_assert(offsetof(Cause, call) * 8 == Cause::kCallShift);

inline constexpr int kClassOfNote = 1;

/// If the exception is of one of the classes that are not null, and nothing else has it, leaves its
/// note on the stack and gives kJump. If not, it is `catchException`.
Outcome catchBlindly(Stack stack, PyObject* a, PyObject* b, PyObject* c, PyObject* d);

/// Takes over a callee's note that no blind handler catches, and raises its exception. Gives 0.
int64_t raiseFromCallee(PyThreadState* thread, PyObject* note);

/// If the innermost frame has a note, puts the real things in their places.
void makeException(Stack stack, Stage stage);

}  // namespace tierup::python

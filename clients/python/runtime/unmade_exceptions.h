// Exceptions that a blind handler catches. Native code runs its body with a note in place of what
// PUSH_EXC_INFO would have saved, and only an exit from there makes the exception or its traceback.
//
// The note is a tuple, which the real thing never is: an int for the place and the Failure, and an
// object.
#pragma once

#include "clients/python/runtime/stack.h"

namespace tierup::python {

/// The object is the exception, the key, the attribute's owner, or else None.
enum class Failure : uint8_t { Raised, Key, Attribute, ListIndex, TupleIndex, StringIndex };

inline constexpr int64_t kFailures = 8;

constexpr int64_t codeOf(Failure failure, int unit) {
  return (unit * kFailures) + static_cast<int64_t>(failure);
}

/// Not for Raised.
PyObject* exceptionClassOf(Failure failure);

/// If the exception is of one of the classes that are not null, and nothing else has it, leaves its
/// note on the stack and gives kJump. If not, it is `catchException`.
Outcome catchBlindly(Stack stack, PyObject* a, PyObject* b, PyObject* c, PyObject* d);

/// If the innermost frame has a note, puts the real things in their places.
void makeException(Stack stack, Stage stage);

}  // namespace tierup::python

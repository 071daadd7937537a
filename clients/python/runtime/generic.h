#pragma once

#include "clients/python/runtime/stack.h"

namespace tierup::python::generic {

#define TIERUP_GENERIC(opcode, function) Outcome function(Stack s, int64_t arg);
#include "clients/python/runtime/generic.def"
#undef TIERUP_GENERIC

/// A `+` or `+=` whose result goes to this local. If that is the left operand and a string, it is
/// unbound meanwhile, so that the string can grow in place.
Outcome addToLocal(Stack s, int64_t arg, int64_t local);

/// `storeGlobal` of one operand, or `deleteGlobal` of none, for a name that no code assumes
/// anything about. So the watchers with these bits need not hear of it.
Outcome changeVariable(Stack s, int64_t arg, int64_t consumed, int64_t watchers);

/// Hands a frame's result to its caller. These give native code's status.
int64_t returnValue(Stack s);

/// For C code that runs no Python code and changes nothing, with the arguments that are not null.
/// Gives null if it fails, and leaves it to the interpreter to fail again.
PyObject* callPlainly(PyObject* callable, PyObject* first, PyObject* second, PyObject* third);

/// Quicker forms of `call`: for a C function with each count of arguments, then for a C method.
inline constexpr int kBuiltinCallCounts = 4;
extern const std::array<Outcome (*)(Stack, int64_t), 2 * kBuiltinCallCounts> kBuiltinCalls;

}  // namespace tierup::python::generic

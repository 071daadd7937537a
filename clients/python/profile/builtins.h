// The built-in callables that translations do in place.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "clients/python/cpython.h"

namespace tierup::python {

// Name, owner, and the name there.
#define TIERUP_BUILTINS(X)                \
  X(Abs, "builtins", "abs")               \
  X(Chr, "builtins", "chr")               \
  X(IsInstance, "builtins", "isinstance") \
  X(Len, "builtins", "len")               \
  X(Max, "builtins", "max")               \
  X(Min, "builtins", "min")               \
  X(Ord, "builtins", "ord")               \
  X(Next, "builtins", "next")             \
  X(Send, "generator", "send")            \
  X(Float, "type", "float")               \
  X(Int, "type", "int")                   \
  X(Range, "type", "range")               \
  X(Type, "type", "type")                 \
  X(Append, "list", "append")             \
  X(Pop, "list", "pop")                   \
  X(Get, "dict", "get")                   \
  X(Add, "set", "add")                    \
  X(Ceil, "math", "ceil")                 \
  X(Floor, "math", "floor")               \
  X(Fabs, "math", "fabs")                 \
  X(Sqrt, "math", "sqrt")                 \
  X(Sin, "math", "sin")                   \
  X(Cos, "math", "cos")                   \
  X(Exp, "math", "exp")                   \
  X(Log, "math", "log")

enum class Builtin : uint8_t {
#define TIERUP_BUILTIN_NAME(name, ...) name,
  TIERUP_BUILTINS(TIERUP_BUILTIN_NAME)
#undef TIERUP_BUILTIN_NAME
};

/// It does not matter where the program keeps the callable. The first one found stays alive, and
/// is the only one that counts.
std::optional<Builtin> builtinOf(PyObject* callable);
PyObject* callableOf(Builtin builtin);
/// Makes `next` and `send` known, since no profile names them.
void findResumers();
/// Its owner and its name, on a line each.
std::string qualifiedNameOf(Builtin builtin);

/// The name of the module that defines a built-in function, or of a method descriptor's class.
/// Empty for anything else.
const char* ownerOf(PyObject* callable);

}  // namespace tierup::python

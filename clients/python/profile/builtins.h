// The built-in callables that translations do in place.
#pragma once

#include <optional>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

// Name, where it is defined, and its name there.
#define TIERUP_BUILTINS(X)               \
  X(Abs, Builtins, "abs")                \
  X(Bool, Builtins, "bool")              \
  X(Callable, Builtins, "callable")      \
  X(Chr, Builtins, "chr")                \
  X(Complex, Builtins, "complex")        \
  X(Float, Builtins, "float")            \
  X(GetAttr, Builtins, "getattr")        \
  X(HasAttr, Builtins, "hasattr")        \
  X(Hash, Builtins, "hash")              \
  X(Id, Builtins, "id")                  \
  X(Int, Builtins, "int")                \
  X(IsInstance, Builtins, "isinstance")  \
  X(IsSubclass, Builtins, "issubclass")  \
  X(Len, Builtins, "len")                \
  X(Max, Builtins, "max")                \
  X(Min, Builtins, "min")                \
  X(Ord, Builtins, "ord")                \
  X(Range, Builtins, "range")            \
  X(Repr, Builtins, "repr")              \
  X(SetAttr, Builtins, "setattr")        \
  X(SetAsObject, Object, "__setattr__")  \
  X(Str, Builtins, "str")                \
  X(NewTuple, Tuple, "__new__")          \
  X(Type, Builtins, "type")              \
  X(Unpack, Struct, "unpack")            \
  X(UnpackFrom, Struct, "unpack_from")   \
  X(UnpackBy, Packer, "unpack")          \
  X(UnpackFromBy, Packer, "unpack_from") \
  X(Append, List, "append")              \
  X(Insert, List, "insert")              \
  X(Pop, List, "pop")                    \
  X(Get, Dict, "get")                    \
  X(Keys, Dict, "keys")                  \
  X(Values, Dict, "values")              \
  X(Items, Dict, "items")                \
  X(Add, Set, "add")                     \
  X(IsAlnum, Str, "isalnum")             \
  X(IsAlpha, Str, "isalpha")             \
  X(IsAscii, Str, "isascii")             \
  X(IsDecimal, Str, "isdecimal")         \
  X(IsDigit, Str, "isdigit")             \
  X(IsIdentifier, Str, "isidentifier")   \
  X(IsLower, Str, "islower")             \
  X(IsSpace, Str, "isspace")             \
  X(IsUpper, Str, "isupper")             \
  X(EndsWith, Str, "endswith")           \
  X(StartsWith, Str, "startswith")       \
  X(Capitalize, Str, "capitalize")       \
  X(CountParts, Str, "count")            \
  X(Find, Str, "find")                   \
  X(Index, Str, "index")                 \
  X(Join, Str, "join")                   \
  X(Lower, Str, "lower")                 \
  X(LStrip, Str, "lstrip")               \
  X(Partition, Str, "partition")         \
  X(RemovePrefix, Str, "removeprefix")   \
  X(RemoveSuffix, Str, "removesuffix")   \
  X(Replace, Str, "replace")             \
  X(RFind, Str, "rfind")                 \
  X(RPartition, Str, "rpartition")       \
  X(RSplit, Str, "rsplit")               \
  X(RStrip, Str, "rstrip")               \
  X(Split, Str, "split")                 \
  X(SplitLines, Str, "splitlines")       \
  X(Strip, Str, "strip")                 \
  X(Upper, Str, "upper")                 \
  X(End, Match, "end")                   \
  X(Group, Match, "group")               \
  X(Span, Match, "span")                 \
  X(Start, Match, "start")               \
  X(Enumerate, Builtins, "enumerate")    \
  X(List, Builtins, "list")              \
  X(Reversed, Builtins, "reversed")      \
  X(Tuple, Builtins, "tuple")            \
  X(Zip, Builtins, "zip")                \
  X(Ceil, Math, "ceil")                  \
  X(Floor, Math, "floor")                \
  X(Fabs, Math, "fabs")                  \
  X(Sqrt, Math, "sqrt")                  \
  X(Sin, Math, "sin")                    \
  X(Cos, Math, "cos")                    \
  X(Exp, Math, "exp")                    \
  X(Log, Math, "log")

enum class Builtin : uint8_t {
#define TIERUP_BUILTIN_NAME(name, ...) name,
  TIERUP_BUILTINS(TIERUP_BUILTIN_NAME)
#undef TIERUP_BUILTIN_NAME
      Count
};

/// CPython's own C code does these, with no frames, for arguments that cannot run Python code.
constexpr bool isCalledPlainly(Builtin builtin) {
  return builtin >= Builtin::IsAlnum && builtin <= Builtin::Zip;
}

constexpr bool isOfStruct(Builtin builtin) {
  return builtin >= Builtin::Unpack && builtin <= Builtin::UnpackFromBy;
}

/// Each is one object, which it keeps alive. Where the program has that object does not matter.
class Builtins {
 public:
  Builtins();

  std::optional<Builtin> identify(PyObject* callable);
  /// For a method that is bound already.
  [[nodiscard]] std::optional<Builtin> identifyBound(PyObject* callable) const;
  /// Null for one of a module that the program has not imported.
  PyObject* callableOf(Builtin builtin);
  /// `functools.partial`; null if the program has not imported that.
  PyTypeObject* partialClass();

 private:
  std::array<PyObject*, static_cast<size_t>(Builtin::Count)> callables_{};
  PyTypeObject* partialClass_ = nullptr;
};

}  // namespace tierup::python

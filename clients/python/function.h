// What the client keeps for a code object that got warm.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "clients/python/bytecode.h"
#include "clients/python/profile/observation.h"
#include "clients/python/profile/payoff.h"
#include "clients/sdk/tierup.h"

namespace tierup::python {

/// The same in every process. It runs no Python code.
uint64_t fingerprintOf(PyCodeObject* code);

/// What a frame's position points into: the stage of its Place is the offset within.
struct alignas(1 << Place::kStageBits) Point {
  Function* function;
  int32_t pc;
  int32_t unit;
};

class Function {
 public:
  /// A function with a larger frame stays interpreted.
  static constexpr int kMostSlots = 2000;

  /// Throws std::bad_alloc.
  Function(PyFunctionObject* first, PyCodeObject* codeObject, bool hasGlobalNames);
  ~Function();
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  /// Null if the code is not warm.
  static Function* of(const PyCodeObject* code) {
    const auto* extras = static_cast<const CodeExtras*>(code->co_extra);
    return extras != nullptr && extraIndex < extras->size
               ? reinterpret_cast<Function* const*>(extras + 1)[extraIndex]
               : nullptr;
  }
  /// Null unless this is a Python function that the translations of its warm code are right for.
  static Function* behind(PyObject* callable) {
    if (!PyFunction_Check(callable)) {
      return nullptr;
    }
    const auto* closure = as<PyFunctionObject>(callable);
    Function* function = of(as<PyCodeObject>(closure->func_code));
    return function != nullptr && function->accepts(closure) && function->isCallable ? function
                                                                                     : nullptr;
  }
  /// Makes a function's code warm. Null if it cannot be.
  static Function* warm(PyFunctionObject* closure, PyCodeObject* code, PyObject* locals);

  /// Translations are specialised to the namespaces of the first function that ran the code.
  [[nodiscard]] bool accepts(const PyFunctionObject* closure) const {
    return closure->func_globals == globals && closure->func_builtins == builtins;
  }
  [[nodiscard]] const tierup_profile& profile(int pc) const { return handle->profile[pc]; }
  /// The names of a call's keyword arguments; null if it has none.
  [[nodiscard]] PyObject* keywordsOf(const Instruction& call) const {
    return call.keywords >= 0 ? PyTuple_GET_ITEM(code->co_consts, call.keywords) : nullptr;
  }
  /// How a local is kept: Int or Float if it is numeric and has only held that, else Object.
  [[nodiscard]] Leaf leafOf(int local) const {
    if (localKinds[local] == bitOf(Kind::Int)) {
      return Leaf::Int;
    }
    return localKinds[local] == bitOf(Kind::Float) ? Leaf::Float : Leaf::Object;
  }

  /// How many of its calls, or of a generator's resumptions, were profiled.
  [[nodiscard]] uint64_t entries() const;

  /// By `index`; null once freed.
  static inline std::vector<Function*> all;
  static inline Py_ssize_t extraIndex = 0;

  /// What native code calls. For a generator, it resumes one.
  tierup_code entry;
  PyCodeObject* const code;
  /// How many locals it has, with its cells.
  const int locals;
  const Bytecode bytecode;
  const std::vector<Point> points;
  const uint32_t index;
  /// Borrowed. Null once the dictionary is freed.
  PyObject* globals;
  PyObject* builtins;
  /// Its frames look names up in their globals, as a module's do.
  const bool namesAreGlobals;
  /// It has fast locals only, as the code of a `def` or a `lambda` has, and is set up as usual.
  const bool isCallable;
  const bool isGenerator;
  const int parameters;
  /// The symbol for the address of `points`.
  const uint32_t position;
  const uint64_t fingerprint;
  /// The module and the qualified name of the first function that ran it, on a line each.
  const std::string path;
  tierup_function* handle = nullptr;
  std::vector<int> numericLocals;
  /// Only for a generator.
  std::vector<int> fixedLocals;
  /// For each numeric local, a bit for each Kind that it has held.
  std::vector<uint32_t> localKinds;
  /// Instructions that get their generic translation, whatever the profile says.
  std::set<int> distrusted;
  Payoff payoff;
  bool hasRecursed = false;
};

}  // namespace tierup::python

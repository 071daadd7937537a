// One built client serves every patch release of its version, though they have inserted fields into
// CPython's state. So that state is reached only through here, which corrects the headers' offsets.
#pragma once

#include <span>

#include "clients/python/vm/headers.h"

namespace tierup::python {

using Runtime = _PyRuntimeState;
using Interpreter = PyInterpreterState;

/// The incremental ones differ in what counts towards a collection.
enum class Collector : uint8_t { Generational, IncrementalByAllocation, IncrementalByTracking };

/// A release that changed the layout, and the bytes that each part has gained since the first.
struct Release {
  int patch = 0;
  Collector collector = Collector::Generational;
  /// Of _PyThreadStateImpl, after all that the client reads.
  int threadEnd = 0;
  /// Of the runtime.
  int ceval = 0;
  int thread = 0;
  /// These two are of the interpreter.
  int qsbr = 0;
  int gc = 0;
};

/// In order. The version's own file defines it.
std::span<const Release> knownReleases();

/// Each base is where a structure would start, for the headers' offsets of some of its fields.
struct RunningLayout {
  /// If not, nothing else here holds.
  bool isKnown;
  Collector collector;
  char* runtime;
  char* runtimeAfterCeval;
  char* interpreterAfterGc;
  char* interpreterAfterQsbr;
  /// To add to the offsets of _PyThreadStateImpl's own fields.
  ptrdiff_t threadShift;
};

[[gnu::visibility("hidden")]] extern const RunningLayout runningLayout;

template <typename Structure, typename Field>
[[gnu::always_inline]] inline size_t offsetOf(Field Structure::* member) {
  // Under the Itanium ABI, that is all a pointer to a data member holds.
  return __builtin_bit_cast(size_t, member);
}

template <typename Field>
[[gnu::always_inline]] inline Field& runtime(Field Runtime::* member) {
  char* base = offsetOf(member) > offsetof(Runtime, ceval) ? runningLayout.runtimeAfterCeval
                                                           : runningLayout.runtime;
  return reinterpret_cast<Runtime*>(base)->*member;
}

/// The only one that runs native code. Its fields must be read with `interpreter`.
inline Interpreter* mainInterpreter() { return &runtime(&Runtime::_main_interpreter); }

/// A field of the main interpreter.
template <typename Field>
[[gnu::always_inline]] inline Field& interpreter(Field Interpreter::* member) {
  if (offsetOf(member) <= offsetof(Interpreter, gc)) {
    return mainInterpreter()->*member;
  }
  char* base = offsetOf(member) > offsetof(Interpreter, qsbr) ? runningLayout.interpreterAfterQsbr
                                                              : runningLayout.interpreterAfterGc;
  return reinterpret_cast<Interpreter*>(base)->*member;
}

/// For the fields that it adds to PyThreadState.
inline const _PyThreadStateImpl& privatePartOf(const PyThreadState* thread) {
  return *reinterpret_cast<const _PyThreadStateImpl*>(reinterpret_cast<const char*>(thread) +
                                                      runningLayout.threadShift);
}

}  // namespace tierup::python

// `_Py_ID`, `_Py_STR` and the small ints go through this.
#undef _Py_GLOBAL_OBJECT
// NOLINTNEXTLINE(*-reserved-identifier, readability-identifier-naming): CPython's name
#define _Py_GLOBAL_OBJECT(name) ::tierup::python::runtime(&_PyRuntimeState::static_objects).name

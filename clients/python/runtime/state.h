// What native code and its helpers share in the main interpreter. The GIL protects it.
#pragma once

#include <vector>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

class Function;

/// The sys.monitoring tool that counts calls and loops, and records profiles.
inline constexpr int kToolId = 5;

struct State {
  static constexpr int kNewException = -2;
  static constexpr int kReraisedInPlace = -1;

  /// Changes when something happens that running native code must not go on from: code is
  /// invalidated, a frame is edited or a tool attaches. A frame has the epoch that it started in.
  uint32_t epoch = 0;
  /// How many objects wait for a place where their finalizers may run.
  uint32_t deferredCount = 0;
  /// Native code calls `freeOrDefer` to drop a reference if the object has no more than this many.
  /// While objects wait, every drop must: they may hold the same object, and go first.
  int32_t lastCount = 1;
  /// What the latest direct call gave.
  PyObject* result = nullptr;
  /// `toolSignature()`, as of the last look.
  uintptr_t knownTools = 0;
  /// The JIT is on, and no debugger, profiler or the like is watching.
  bool isActive = false;
  bool isEnabled = false;
  /// The client has `kToolId` only while the program uses no id.
  bool hasToolId = false;
  /// Whether the latest generic FOR_ITER or SEND took its jump.
  bool hasJumped = false;
  /// A number had to be made from the reserve, and no MemoryError has said so yet.
  bool isOutOfMemory = false;
  /// The program has asked for the `id` of a number.
  bool hasAskedId = false;
  /// For the exception on its way: one of the constants, or the code unit that first raised it.
  int reraisedFrom = kNewException;
  /// Entries from CPython into native code that have not returned.
  int openEntries = 0;
  /// Those to `__class__` or `__code__` that have begun. An audit hook may run before they store.
  int openAssignments = 0;
  /// The `vectorcall` of Python functions, which CPython does not export.
  vectorcallfunc stockVectorcall = nullptr;
  /// Native code gives no events, so now and then its calls of the interpreter call this.
  void (*wakeSleepers)() = nullptr;
  uint8_t interpretedCalls = 0;
  /// By Function::index; null once freed.
  std::vector<Function*>* functions = nullptr;
};

inline constinit State state;

/// Changes when a tool attaches or leaves, unless it only has local events.
inline uintptr_t toolSignature() {
  return interpreter(&Interpreter::ceval).instrumentation_version ^
         reinterpret_cast<uintptr_t>(interpreter(&Interpreter::eval_frame)) ^
         reinterpret_cast<uintptr_t>(runtime(&Runtime::ref_tracer).tracer_func);
}

inline bool hasOther(uint8_t tools) { return (tools & ~(1U << kToolId)) != 0; }

/// Whether a tool of sys.monitoring has taken an id, or a tracer or a profiler is set.
bool hasOtherTool();

/// Sets `isActive`, and starts a new epoch.
void reconsiderTools();

inline void noteInterpretedCall() {
  if (++state.interpretedCalls == 0 && state.wakeSleepers != nullptr) [[unlikely]] {
    state.wakeSleepers();
  }
}

/// For after anything that may have run other people's code.
inline void noticeTools() {
  if (toolSignature() != state.knownTools) [[unlikely]] {
    reconsiderTools();
  }
}

}  // namespace tierup::python

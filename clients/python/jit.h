// The JIT of the main interpreter. The GIL protects it.
#pragma once

#include <unordered_map>

#include "clients/python/profile/classes.h"
#include "clients/python/profile/namespaces.h"
#include "clients/sdk/tierup.h"

namespace tierup::python {

class Jit {
 public:
  Jit();

  [[nodiscard]] tierup_vm* vm() const { return vm_; }
  Namespaces& namespaces() { return namespaces_; }
  Classes& classes() { return classes_; }

  /// The symbol for an address. It keeps nothing alive: code must guard, or assume, whatever does.
  uint32_t symbolOf(const void* address);
  /// Invalidates the code that tells an object by its address, before another can get it.
  void forgetAddress(const void* address);
  /// The symbol for a number that differs between processes.
  uint32_t wordOf(uint64_t value);

 private:
  tierup_vm* vm_;
  Namespaces namespaces_;
  Classes classes_;
  std::unordered_map<const void*, uint32_t> addresses_;
  std::unordered_map<uint64_t, uint32_t> words_;
};

/// Made when the first function gets warm. It outlives the interpreter, whose last code objects
/// are freed very late.
Jit& jit();

/// The sys.monitoring tool that counts calls and loops.
inline constexpr int kToolId = 5;
/// False before `tierup.enable()`, and after `tierup.disable()`.
inline bool isEnabled = false;

/// Whether a debugger, a profiler, a coverage tool or tracemalloc is watching.
inline bool mustStandDown() {
  auto watchers = static_cast<uintptr_t>(interpreter->sys_tracing_threads |
                                         interpreter->sys_profiling_threads) |
                  reinterpret_cast<uintptr_t>(interpreter->eval_frame) |
                  reinterpret_cast<uintptr_t>(_PyRuntime.ref_tracer.tracer_func);
  for (int tool = 0; tool < kToolId; ++tool) {
    watchers |= reinterpret_cast<uintptr_t>(interpreter->monitoring_tool_names[tool]);
  }
  return watchers != 0 || !isEnabled;
}

}  // namespace tierup::python

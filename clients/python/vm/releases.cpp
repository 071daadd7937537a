#include "clients/python/vm/releases.h"

#include <algorithm>

namespace tierup::python {
namespace {

/// What a release has gained over the headers. Any part may be negative.
Release beyondHeaders(const Release& release) {
  const std::span<const Release> known = knownReleases();
  const Release& built =
      *(std::ranges::upper_bound(known, PY_MICRO_VERSION, {}, &Release::patch) - 1);
  return {.collector = release.collector,
          .threadEnd = release.threadEnd - built.threadEnd,
          .ceval = release.ceval - built.ceval,
          .thread = release.thread - built.thread,
          .qsbr = release.qsbr - built.qsbr,
          .gc = release.gc - built.gc};
}

/// By the sizes that CPython publishes for debuggers, which also tell a patched build apart.
bool isRunning(const Release& gain) {
  const _Py_DebugOffsets& offsets = _PyRuntime.debug_offsets;
  // The runtime holds the main interpreter, which holds the first thread.
  const int ofInterpreter = gain.gc + gain.qsbr + gain.thread + gain.threadEnd;
  return offsets.free_threaded == 0 &&
         offsets.runtime_state.size == sizeof(Runtime) + gain.ceval + ofInterpreter &&
         offsets.interpreter_state.size == sizeof(Interpreter) + ofInterpreter &&
         offsets.interpreter_state.gc == offsetof(Interpreter, gc) &&
         offsets.interpreter_state.sysdict == offsetof(Interpreter, sysdict) + gain.gc &&
         offsets.thread_state.size == sizeof(PyThreadState) + gain.thread;
}

RunningLayout findLayout() noexcept {
  const std::span<const Release> known = knownReleases();
  const auto found = std::ranges::find_if(known, isRunning, beyondHeaders);
  const Release gain = found != known.end() ? beyondHeaders(*found) : Release();
  auto* start = reinterpret_cast<char*>(&_PyRuntime);
  char* main = start + gain.ceval + offsetof(Runtime, _main_interpreter);
  return {.isKnown = found != known.end(),
          .collector = gain.collector,
          .runtime = start,
          .runtimeAfterCeval = start + gain.ceval,
          .interpreterAfterGc = main + gain.gc,
          .interpreterAfterQsbr = main + gain.gc + gain.qsbr,
          .threadShift = gain.thread};
}

}  // namespace

// Before any other object, whose initializer may need it.
[[gnu::init_priority(101)]] const RunningLayout runningLayout = findLayout();

}  // namespace tierup::python

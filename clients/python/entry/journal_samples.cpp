#include "clients/python/entry/journal_samples.h"

#include <algorithm>
#include <array>
#include <climits>

#include "clients/python/entry/journal_words.h"
#include "clients/python/runtime/state.h"

#include <internal/pycore_opcode_metadata.h>

namespace tierup::python {
namespace {

/// Stale pointers may also form a cycle.
constexpr int kDeepestWalk = 10'000;

/// This thread's, also while C code has let go of the GIL.
PyFrame* innermostFrame() {
  const PyThreadState* thread = PyThreadState_GetUnchecked();
  thread = thread != nullptr ? thread : PyGILState_GetThisThreadState();
  return thread != nullptr ? thread->current_frame : nullptr;
}

/// The interpreter specialises a call of bytecode to one of the opcodes listed.
bool callsLibrary(int opcode) {
  switch (opcode) {
    case CALL_PY_EXACT_ARGS:
    case CALL_PY_GENERAL:
    case CALL_BOUND_METHOD_EXACT_ARGS:
    case CALL_BOUND_METHOD_GENERAL:
    case CALL_ALLOC_AND_ENTER_INIT:
    case CALL_KW_PY:
    case CALL_KW_BOUND_METHOD:
      return false;
    default:
      return _PyOpcode_Deopt[opcode] == CALL || _PyOpcode_Deopt[opcode] == CALL_KW;
  }
}

/// A freed block starts with a link of its allocator's, which is no plausible count.
bool isLiveCode(tierup_callers* callers, const PyObject* object) {
  return tierup_callers_can_read(callers, object, sizeof(PyCodeObject)) &&
         object->ob_type == &PyCode_Type && object->ob_refcnt != 0 && object->ob_overflow == 0;
}

/// Null if the frame is CPython's own, or is half made.
PyCodeObject* codeRunningIn(tierup_callers* callers, PyFrame* frame) {
  PyObject* object = objectOf(frame->f_executable);
  if (!isLiveCode(callers, object) || _PyFrame_IsIncomplete(frame)) {
    return nullptr;
  }
  auto* code = as<PyCodeObject>(object);
  const auto unit = static_cast<size_t>(frame->instr_ptr - _PyCode_CODE(code));
  return unit < static_cast<size_t>(Py_SIZE(code)) ? code : nullptr;
}

/// PyCode_Addr2Line reads the tables of sys.monitoring, which may be half made too.
int lineOf(const PyFrame* frame, PyCodeObject* code) {
  const auto distance =
      static_cast<int>((frame->instr_ptr - _PyCode_CODE(code)) * sizeof(_Py_CODEUNIT));
  int line = 0;
  int ignored = 0;
  PyCode_Addr2Location(code, distance, &line, &ignored, &ignored, &ignored);
  return line > 0 ? line : std::max(code->co_firstlineno, 1);
}

}  // namespace

tierup_position findPosition(void* /*user*/, bool /*isInRegion*/) {
  const PyFrame* frame = innermostFrame();
  const _Py_CODEUNIT* instruction = frame != nullptr ? frame->instr_ptr : nullptr;
  const int opcode = instruction != nullptr ? instruction->op.code : NOP;
  return {.instruction = instruction,
          .in_library = callsLibrary(opcode),
          .in_counter = state.isActive &&
                        (opcode == INSTRUMENTED_RESUME || opcode == INSTRUMENTED_JUMP_BACKWARD)};
}

void listCallers(void* /*user*/, tierup_callers* callers) {
  const PyObject* lastFile = nullptr;
  PyFrame* frame = innermostFrame();
  for (int depth = 0;
       depth < kDeepestWalk && tierup_callers_can_read(callers, frame, sizeof(PyFrame));
       ++depth, frame = frame->previous) {
    PyCodeObject* code = codeRunningIn(callers, frame);
    if (code == nullptr || std::exchange(lastFile, code->co_filename) == code->co_filename) {
      continue;
    }
    std::array<char, PATH_MAX> file;  // NOLINT(*-member-init)
    encode(code->co_filename, file);
    if (!tierup_callers_add(callers, file.data(), nullptr, lineOf(frame, code))) {
      return;
    }
  }
}

}  // namespace tierup::python

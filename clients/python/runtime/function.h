// What the client keeps for a code object that got warm.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "clients/python/runtime/state.h"
#include "clients/python/vm/place.h"
#include "clients/sdk/distrusted.h"
#include "clients/sdk/divisors.h"
#include "clients/sdk/tierup.h"

namespace tierup::python {

/// What native code gives: an owned object, or one of these.
inline constexpr int64_t kRaised = 0;
/// The frames are still there, and the interpreter must go on from this stage of the innermost.
constexpr int64_t stoppedAt(Stage stage) { return 1 + static_cast<int64_t>(stage); }
inline constexpr int64_t kLowestObject = 64;

/// Profiling a function costs about as much as counting this many of its calls ten times over.
inline constexpr int32_t kWarmup = 4000;

/// The same in every process, for code with this `publicPathOf`. It runs no Python code.
uint64_t fingerprintOf(PyCodeObject* code, std::string_view path);

class Function {
 public:
  /// Throws std::bad_alloc.
  Function(tierup_vm* owner, PyFunctionObject* first, PyCodeObject* codeObject,
           bool hasGlobalNames);
  ~Function();
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  /// Any interpreter may ask this. No function has the index 0.
  static bool mayBeWarm(PyCodeObject* code) { return spareWordOf(code) != 0; }
  /// Null if the code is not warm.
  static Function* of(PyCodeObject* code) {
    const auto index = static_cast<size_t>(spareWordOf(code));
    Function* function = state.functions != nullptr && index < state.functions->size()
                             ? (*state.functions)[index]
                             : nullptr;
    return function != nullptr && function->code == code ? function : nullptr;
  }
  /// Null if it has been freed.
  static Function* numbered(uint32_t index) { return (*state.functions)[index]; }
  /// Null unless this is a Python function that the translations of its warm code are right for.
  static Function* behind(PyObject* callable) {
    if (!PyFunction_Check(callable)) {
      return nullptr;
    }
    const auto* closure = as<PyFunctionObject>(callable);
    Function* function = of(as<PyCodeObject>(closure->func_code));
    return function != nullptr && function->isCallable &&
                   function->globals == closure->func_globals &&
                   function->builtins == closure->func_builtins
               ? function
               : nullptr;
  }
  /// Null unless the frame's code is warm, and its translations are right for the frame.
  static Function* running(PyFrame* frame) {
    Function* function = of(_PyFrame_GetCode(frame));
    return function != nullptr && function->globals == frame->f_globals &&
                   function->builtins == frame->f_builtins &&
                   function->namesAreGlobals == (frame->f_locals == frame->f_globals)
               ? function
               : nullptr;
  }
  /// Whether offsets can name all of its places.
  static bool fits(const PyCodeObject* code) {
    return Py_SIZE(code) <= Place::kMostUnits && code->co_framesize <= Place::kMostHeight;
  }

  [[nodiscard]] bool hasEntryCode() const { return entry != interpretedEntry; }
  [[nodiscard]] tierup_profile& profile(int pc) const { return handle->profile[pc]; }
  /// The instruction that a frame is at.
  [[nodiscard]] int pcOf(const PyFrame* frame) const {
    return bytecode.pcAt(static_cast<int>(frame->instr_ptr - _PyCode_CODE(code)));
  }
  /// `depth` is the height of the operand stack.
  [[nodiscard]] Place place(int pc, Stage stage, int depth) const {
    return {pc, stage, locals + depth, bytecode[pc].unit};
  }
  [[nodiscard]] Place startOf(int pc) const { return place(pc, Stage::Start, bytecode[pc].depth); }
  [[nodiscard]] Place entryPlace() const { return place(0, Stage::Entry, 0); }
  [[nodiscard]] Place placeAt(uint32_t offset) const {
    Place found = Place::fromOffset(offset);
    found.pc = bytecode.pcAt(found.unit);
    return found;
  }
  /// The names of a call's keyword arguments; null if it has none, or they are not constant.
  [[nodiscard]] PyObject* keywordsOf(int pc) const {
    return bytecode[pc].opcode == CALL_KW && bytecode[pc - 1].opcode == LOAD_CONST &&
                   !bytecode[pc].isLeader
               ? PyTuple_GET_ITEM(code->co_consts, bytecode[pc - 1].arg)
               : nullptr;
  }

  /// What native code calls. For a generator, it resumes one.
  tierup_code entry = interpretedEntry;
  PyCodeObject* const code;
  /// Borrowed. Null once either dictionary is freed.
  PyObject* globals;
  PyObject* builtins;
  /// Its frames look names up in their globals, as a module's do.
  const bool namesAreGlobals;
  /// It has fast locals only, as the code of a `def` or a `lambda` has, and is set up as usual.
  bool isCallable = false;
  const bool isGenerator;
  const GeneratorStart start;
  /// How many locals it has, with its cells.
  const int locals;
  const int parameters;
  const uint32_t index;
  const Bytecode bytecode;
  const bool assignsFirstParameter;
  /// The symbol for the address of its code units.
  const uint32_t position;
  /// The `publicPathOf` the first function that ran it.
  const std::string path;
  const uint64_t fingerprint;
  tierup_function* handle = nullptr;
  /// Instructions whose checks lead to their generic translation, whatever the profile says.
  sdk::Distrusted distrusted;
  sdk::Divisors divisors;
  /// The interpreter reports each of its instructions, to be profiled.
  bool isStepping = false;
  bool hasRecursed = false;
  /// A function that had this code has had its `__code__` assigned, or may be about to.
  bool wasReplaced = state.openAssignments != 0;
  /// Its entry is on its way to code.
  bool isWanted = false;
  /// By loop, during an outage: when it last waited, the counted jumps of all loops then, and its
  /// own until it waits again.
  struct Look {
    std::chrono::steady_clock::time_point time;
    uint64_t jumps;
    uint64_t turns;
  };
  std::map<int, Look> lastLooks;
  /// The calls that the interpreter has counted, and the turns of all its loops.
  uint64_t calls = 0;
  uint64_t turns = 0;
  /// Events that found native code, and could not start it.
  uint32_t wastedHits = 0;

 private:
  static int64_t interpretedEntry(void* thread, void* frame, void* slots);

  tierup_vm* vm_;
};

}  // namespace tierup::python

#include "clients/python/entry/journal_exits.h"

#include <array>

#include "clients/python/entry/journal_words.h"
#include "clients/python/profile/observation.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/frames.h"
#include "clients/python/runtime/numbers.h"
#include "clients/sdk/observations.h"

namespace tierup::python {
namespace {

using sdk::ExitCause;

struct Request {
  uintptr_t bit;
  const char* cause;
};
/// In the order in which CPython serves them.
constexpr std::array kRequests{
    Request{_PY_SIGNALS_PENDING_BIT, "a signal arrived, and its handler had to run"},
    Request{_PY_CALLS_TO_DO_BIT, "a C extension had asked CPython to make a call"},
    Request{_PY_GC_SCHEDULED_BIT, "a garbage collection was due"},
    Request{_PY_GIL_DROP_REQUEST_BIT, "Another thread was waiting for the GIL"},
    Request{_PY_ASYNC_EXCEPTION_BIT, "Another thread sent this one an exception"},
};

/// Null unless it is a function or a method in C.
const PyMethodDef* definitionOf(PyObject* callee) {
  if (Py_IS_TYPE(callee, &PyMethodDescr_Type)) {
    return as<PyMethodDescrObject>(callee)->d_method;
  }
  return PyCFunction_Check(callee) ? as<PyCFunctionObject>(callee)->m_ml : nullptr;
}

/// False too if it takes Python code to tell.
bool isOutOfRange(PyObject* sequence, PyObject* index) {
  if (!PyLong_CheckExact(index) ||
      !(PyList_CheckExact(sequence) || PyTuple_CheckExact(sequence) ||
        PyUnicode_CheckExact(sequence) || PyBytes_CheckExact(sequence))) {
    return false;
  }
  const Py_ssize_t size = PyObject_Size(sequence);
  return intOf(index) < -size || intOf(index) >= size;
}

std::string nameOfCallee(PyObject* callee) {
  if (const PyMethodDef* definition = definitionOf(callee)) {
    return std::string("the built-in '") + definition->ml_name + "'";
  }
  callee = PyMethod_Check(callee) ? PyMethod_GET_FUNCTION(callee) : callee;
  if (PyFunction_Check(callee)) {
    return bytesOf(as<PyCodeObject>(PyFunction_GET_CODE(callee))->co_qualname);
  }
  return PyType_Check(callee) ? nameOfClass(as<PyTypeObject>(callee))
                              : "an instance of " + nameOfClass(Py_TYPE(callee));
}

class Examiner {
 public:
  explicit Examiner(const tierup_exit_state& exit)
      : exit_(exit),
        thread_(static_cast<PyThreadState*>(exit.context)),
        root_(static_cast<PyFrame*>(exit.frame)),
        function_(*static_cast<Function*>(exit.innermost.function)),
        place_(function_.placeAt(exit.innermost.offset)),
        i_(function_.bytecode[place_.pc]) {}

  [[nodiscard]] ExitCause run() const {
    if (thread_->current_exception != nullptr) {
      return ofException();
    }
    if (state.isOutOfMemory) {
      return ExitCause::stated("Memory ran out");
    }
    if (exit_.kind == TIERUP_EXIT_INTERRUPT) {
      return ofInterrupt();
    }
    if (exit_.kind == TIERUP_EXIT_UNSEEN && place_.stage == Stage::Entry && function_.isGenerator) {
      return ExitCause::stated("the generator went on at a place that its profile had not shown");
    }
    return exit_.kind == TIERUP_EXIT_SPECULATION ? ofFailedGuard() : ExitCause();
  }

 private:
  [[nodiscard]] bool isAtStartOf(int opcode) const {
    return place_.stage == Stage::Start && i_.opcode == opcode;
  }
  /// An inlined one has only its slots, unless it has been pushed.
  [[nodiscard]] PyFrame* frame() const {
    const int rootSize = _PyFrame_GetCode(root_)->co_framesize;
    return exit_.is_inlined
               ? as<PyFrame>(static_cast<Ref*>(exit_.slots) + (exit_.innermost.base - rootSize))
               : root_;
  }
  [[nodiscard]] bool isCall() const {
    return i_.opcode == CALL || i_.opcode == CALL_KW || i_.opcode == CALL_FUNCTION_EX;
  }
  [[nodiscard]] PyObject* operand(int n) const {
    return objectOf(frame()->localsplus[function_.locals + i_.base() + n]);
  }

  [[nodiscard]] ExitCause ofException() const {
    const std::string name = Py_TYPE(thread_->current_exception)->tp_name;
    return ExitCause::stated(
        exit_.kind == TIERUP_EXIT_INTERRUPT
            ? name + " was raised out of a call that began in the interpreter, and must end there"
            : name + " was raised here, and the profile had shown no exception");
  }

  [[nodiscard]] ExitCause ofEpoch() const {
    // Epochs wrap around.
    if (epochOfLastDrop - epochOf(root_) - 1 < state.epoch - epochOf(root_)) {
      return {TIERUP_REASON_DROPPED};
    }
    return ExitCause::stated(
        state.isActive
            ? "the program assigned to f_locals, set the recursion limit, or changed its tools"
            : "a debugger, a profiler or another tool started, or the JIT was disabled");
  }

  [[nodiscard]] ExitCause ofInterrupt() const {
    if (!exit_.is_inlined && root_->return_offset == kLent &&
        (isAtStartOf(RETURN_VALUE) || isAtStartOf(YIELD_VALUE))) {
      return {TIERUP_REASON_HANDOVER};
    }
    if (place_.stage == Stage::Returned) {
      return ExitCause::stated("an __init__ returned something other than None");
    }
    if (epochOf(root_) != state.epoch) {
      return ofEpoch();
    }
    for (const auto& [bit, cause] : kRequests) {
      if ((thread_->eval_breaker & bit) != 0) {
        return ExitCause::stated(cause);
      }
    }
    return {};
  }

  [[nodiscard]] ExitCause ofFailedGuard() const {
    // Only the end of a call tests the epoch.
    if ((place_.stage == Stage::Ran || place_.stage == Stage::Called) &&
        epochOf(root_) != state.epoch) {
      return ofEpoch();
    }
    if (state.deferredCount != 0) {
      return ExitCause::stated(
          "an object died here that only CPython can free, and the profile had shown none");
    }
    if (place_.stage == Stage::Returned) {
      return ExitCause::stated(causeOfResult());
    }
    if (i_.isInBlindHandler && i_.opcode != POP_EXCEPT && hasUnmadeException()) {
      return ExitCause::stated("the handler ran without its exception, and then had to make it");
    }
    for (int n = 0; place_.stage == Stage::Start && n < i_.consumed; ++n) {
      // There was no memory to make it. Only a call has operands that may be null.
      if (operand(n) == nullptr && (n == 0 || !isCall())) {
        return {};
      }
    }
    return place_.stage == Stage::Start ? ofOperands() : ExitCause();
  }

  [[nodiscard]] bool hasUnmadeException() const {
    const int position = function_.bytecode.previousExceptionAt(place_.pc) - i_.base();
    return place_.stage == Stage::Start && PyTuple_CheckExact(operand(position));
  }

  [[nodiscard]] const char* causeOfResult() const {
    switch (i_.opcode) {
      case BINARY_OP:
        return "the operator's method returned NotImplemented";
      case COMPARE_OP:
        return "the comparison's method returned neither True nor False";
      case GET_ITER:
        return "an __iter__ returned no iterator";
      case CONTAINS_OP:
        return "a __contains__ returned neither True nor False";
      default:
        return "a __bool__, __len__ or __new__ returned what native code leaves to CPython";
    }
  }

  [[nodiscard]] ExitCause ofReturn() const {
    const bool isPushed = !exit_.is_inlined || as<PyObject*>(frame()) < thread_->datastack_top;
    if (isPushed && frame()->frame_obj != nullptr) {
      return ExitCause::stated(
          "a traceback or sys._getframe had looked at the frame, so the interpreter must end it");
    }
    return exit_.is_inlined
               ? ExitCause::stated("the function was inlined, and its return now needs a frame")
               : ExitCause();
  }

  [[nodiscard]] ExitCause ofCall(PyObject* callee) const {
    const tierup_distribution& seen = function_.profile(place_.pc).targets;
    const Target first = Target::fromKey(seen.keys[0]);
    Builtins& builtins = program().builtins();
    const auto builtin = static_cast<Builtin>(first.id);
    if (seen.counts[0] != 0 && first.sort == Target::kBuiltin &&
        (builtins.callableOf(builtin) == callee || builtins.identifyBound(callee) == builtin)) {
      return ExitCause::stated(nameOfCallee(callee) +
                               " met arguments that its native version leaves to CPython");
    }
    return {TIERUP_REASON_MET, nameOfCallee(callee)};
  }

  static ExitCause metClassOf(PyObject* object) {
    return {TIERUP_REASON_MET, nameOfClass(Py_TYPE(object))};
  }

  [[nodiscard]] ExitCause ofOperands() const {
    if (isCall()) {
      return ofCall(operand(0));
    }
    switch (i_.opcode) {
      case RETURN_VALUE:
        return ofReturn();
      case DICT_MERGE:
        return ExitCause::stated(
            "the '**' had other keywords to pass on than the profile had shown");
      case LOAD_ATTR:
        return PyType_Check(operand(0))
                   ? ExitCause{TIERUP_REASON_MET, nameOfClass(as<PyTypeObject>(operand(0)))}
                   : metClassOf(operand(0));
      case STORE_ATTR:
        return metClassOf(operand(1));
      case BINARY_OP:
        if (i_.arg == NB_SUBSCR && isOutOfRange(operand(0), operand(1))) {
          return ExitCause::stated("the index was out of range");
        }
        [[fallthrough]];
      case TO_BOOL:
        // The profile tells built-in operands apart by their types.
        return PyType_HasFeature(Py_TYPE(operand(0)), Py_TPFLAGS_HEAPTYPE) ? metClassOf(operand(0))
                                                                           : ExitCause();
      default:
        return {};
    }
  }

  const tierup_exit_state& exit_;
  const PyThreadState* thread_;
  PyFrame* root_;
  const Function& function_;
  Place place_;
  const Instruction& i_;
};

}  // namespace

void describeExit(const tierup_exit_state* exit, tierup_entry* entry) {
  Examiner(*exit).run().writeTo(entry);
}

}  // namespace tierup::python

// Which consumer a generator yields to, or a callback returns to.
#include "clients/python/profile/observer.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/callbacks.h"

namespace tierup::python {
namespace {

/// From 1. Null past the bottom.
PyObject* fromTop(PyFrame* frame, int n) {
  const Ref* slot = frame->stackpointer - n;
  return slot >= _PyFrame_Stackbase(frame) ? objectOf(*slot) : nullptr;
}

std::optional<Builtin> builtinAt(PyFrame* frame, int n) {
  PyObject* callable = fromTop(frame, n);
  return callable != nullptr ? program().builtins().identify(callable) : std::nullopt;
}

class ArrivalRecorder : public Observer {
 public:
  explicit ArrivalRecorder(const Observer& observer) : Observer(observer) {}

  void record() const {
    PyFrame* caller = frame_->previous;
    if (caller != nullptr && caller->owner == FRAME_OWNED_BY_INTERPRETER) {
      caller = caller->previous;
    }
    const bool isPlain = (function_.code->co_flags & kGeneratorFlags) == CO_GENERATOR;
    if (!(i_.opcode == YIELD_VALUE ? isPlain : canStartAgain(function_)) || caller == nullptr ||
        caller->owner >= FRAME_OWNED_BY_INTERPRETER) {
      return;
    }
    if (const Arrival arrival = arrivalFrom(caller); arrival != kCalledNatively) {
      seeResult(arrival);
      recordSignature(operands_, 1);
    }
  }

 private:
  /// How the caller's native code would have come here.
  Arrival arrivalFrom(PyFrame* caller) const {
    const int opcode = opcodeOf(caller);
    const int arguments = caller->instr_ptr->op.arg;
    if (opcode == FOR_ITER && function_.isGenerator) {
      return arrivalOfLoop(_PyFrame_GetCode(caller), _PyInterpreterFrame_LASTI(caller));
    }
    if (opcode == CALL_KW && fromTop(caller, arguments) == objectOf(frame_->f_funcobj)) {
      const std::optional<Builtin> builtin = keyedConsumerAt(caller, arguments);
      if (builtin && !function_.isGenerator) {
        return builtin == Builtin::Sorted ? kForKeys : arrivalOf(*builtin);
      }
    }
    PyObject* source = opcode == CALL && arguments == 1 ? fromTop(caller, 1) : nullptr;
    const std::optional<Builtin> builtin =
        source != nullptr && isRunning(source) ? builtinAt(caller, 3) : std::nullopt;
    if (!builtin || !consumerOf(*builtin)) {
      return kCalledNatively;
    }
    if (Py_IS_TYPE(source, &PyFilter_Type)) {
      return arrivalOf(*builtin) == kForList ? kForFilteredList : kForFilter;
    }
    return arrivalOf(*builtin);
  }

  /// Whether the object's next item comes from this frame.
  bool isRunning(PyObject* source) const {
    if (function_.isGenerator) {
      return source == as(_PyGen_GetGeneratorFromFrame(frame_));
    }
    const std::optional<Callback> callback = Callback::inside(source);
    return callback && callback->function == objectOf(frame_->f_funcobj);
  }

  [[nodiscard]] Arrival arrivalOf(Builtin consumer) const {
    switch (consumer) {
      case Builtin::Sum:
        return PyFloat_CheckExact(operand(0)) ? kForFloatSum : kForIntSum;
      case Builtin::Min:
        return kForMin;
      case Builtin::Max:
        return kForMax;
      case Builtin::Any:
        return kForAny;
      case Builtin::All:
        return kForAll;
      default:
        return consumer == Builtin::Set ? kForSet : kForList;
    }
  }
};

}  // namespace

std::optional<Builtin> keyedConsumerAt(PyFrame* frame, int arguments) {
  PyObject* names = fromTop(frame, 1);
  if (names == nullptr || !PyTuple_CheckExact(names) || !namesKeyFirst(names, arguments)) {
    return std::nullopt;
  }
  const std::optional<Builtin> builtin = builtinAt(frame, arguments + 3);
  const bool isConsumer = builtin == Builtin::Sorted ||
                          (arguments == 2 && (builtin == Builtin::Min || builtin == Builtin::Max));
  return isConsumer && PyFunction_Check(fromTop(frame, arguments)) ? builtin : std::nullopt;
}

void recordArrival(const Observer& observer) { ArrivalRecorder(observer).record(); }

}  // namespace tierup::python

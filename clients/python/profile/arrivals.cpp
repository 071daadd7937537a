// Which consumer a generator yields to, or a callback returns to.
#include "clients/python/profile/observer.h"
#include "clients/python/runtime/callbacks.h"
#include "clients/python/runtime/consumers.h"

namespace tierup::python {
namespace {

class ArrivalRecorder : public Observer {
 public:
  explicit ArrivalRecorder(const Observer& observer) : Observer(observer) {}

  void record() const {
    if (const Arrival arrival = i_.opcode == YIELD_VALUE ? ofGenerator() : ofCallback();
        arrival != kCalledNatively) {
      seeResult(arrival);
      recordSignature(operands_, 1);
    }
  }

 private:
  [[nodiscard]] Arrival ofCallback() const {
    return canStartAgain(function_) ? Demand::on(objectOf(frame_->f_funcobj)) : kCalledNatively;
  }

  [[nodiscard]] Arrival ofGenerator() const {
    if ((function_.code->co_flags & kGeneratorFlags) != CO_GENERATOR) {
      return kCalledNatively;
    }
    PyFrame* caller = frame_->previous;
    if (caller != nullptr && caller->owner == FRAME_OWNED_BY_INTERPRETER) {
      caller = caller->previous;
    }
    // As the caller's native code would have come here.
    return caller != nullptr && caller->owner < FRAME_OWNED_BY_INTERPRETER &&
                   opcodeOf(caller) == FOR_ITER
               ? arrivalOfLoop(_PyFrame_GetCode(caller), _PyInterpreterFrame_LASTI(caller))
               : Demand::on(as(_PyGen_GetGeneratorFromFrame(frame_)));
  }
};

}  // namespace

void recordArrival(const Observer& observer) { ArrivalRecorder(observer).record(); }

}  // namespace tierup::python

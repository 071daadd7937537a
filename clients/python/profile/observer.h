// One run of an instruction, as the interpreter is about to make it, and the ways to note it.
#pragma once

#include <span>

#include "clients/python/profile/builtins.h"
#include "clients/python/profile/observation.h"
#include "clients/python/runtime/function.h"

namespace tierup::python {

inline void see(const Function& function, int pc, uint32_t flags) {
  tierup_observe_bits(function.handle, &function.profile(pc).flags, flags);
}

/// Whether it takes Python code to tell if a built-in container has the item.
bool isHardToFind(PyObject* container, Kind kind, PyObject* item);

class Observer {
 public:
  Observer(PyFrame* frame, Function& function, int pc, tierup_profile& profile,
           void (*wantProfile)(Function&))
      : frame_(frame),
        function_(function),
        pc_(pc),
        i_(function.bytecode[pc]),
        operands_(frame->stackpointer - i_.consumed),
        profile_(profile),
        wantProfile_(wantProfile) {}

 protected:
  [[nodiscard]] PyObject* operand(int n) const { return objectOf(operands_[n]); }
  [[nodiscard]] PyObject* local(int n) const { return objectOf(frame_->localsplus[n]); }
  [[nodiscard]] PyObject* nameAt(int index) const {
    return PyTuple_GET_ITEM(function_.code->co_names, index);
  }

  void seeIf(bool condition, uint32_t flags) const { see(function_, pc_, condition ? flags : 0); }
  void seeResult(int64_t bit) const {
    tierup_observe_bits(function_.handle, &profile_.results, 1U << bit);
  }
  void observe(Target target) const {
    tierup_observe(function_.handle, &profile_.targets, target.key());
  }
  void observeOther() const { tierup_observe_other(function_.handle, &profile_.targets); }
  void observeTypes(uint32_t key) const { tierup_observe(function_.handle, &profile_.types, key); }

  void recordStore(PyObject* value, PyObject* old) const;
  void recordDrop(Ref reference) const;
  void recordSignature(std::span<PyObject* const> objects) const;
  void recordSignature(const Ref* references, int count) const;
  void recordClass(PyTypeObject* type, Target::Sort sort) const;
  /// Null unless it is a Python function. It is profiled too, so that it can be inlined.
  Function* recordCallee(PyObject* callable) const;
  /// The same for a method of the object's class, which is then the target.
  bool recordMethod(PyObject* object, PyObject* name) const;

  PyFrame* frame_;
  Function& function_;
  int pc_;
  const Instruction& i_;
  const Ref* operands_;
  tierup_profile& profile_;

 private:
  void (*wantProfile_)(Function&);
};

/// For BINARY_OP, COMPARE_OP and STORE_SUBSCR.
void recordOperator(const Observer& observer);
/// For CALL, CALL_KW and CALL_FUNCTION_EX.
void recordCall(const Observer& observer);
/// For YIELD_VALUE and RETURN_VALUE.
void recordArrival(const Observer& observer);

}  // namespace tierup::python

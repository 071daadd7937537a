// A frame's operand stack, for the helpers that do an instruction as the interpreter does.
#pragma once

#include "clients/python/runtime/frames.h"

namespace tierup::python {

/// What a generic instruction tells native code. If it raises, it has dropped its operands.
enum Outcome : int64_t {
  /// It raised, or the frame's epoch is over.
  kStop,
  kGoOn,
  kJump,
};

/// `_Py_Dealloc`, by release.cpp's quicker ways where they apply.
void freeNow(PyObject* object);

/// `Py_DECREF`, in the same way.
inline void dropNow(PyObject* object) {
  if (!_Py_IsImmortal(object) && --object->ob_refcnt == 0) {
    freeNow(object);
  }
}

/// Slots have just been stored one by one, so a vector load of several would stall.
inline Ref loadAlone(const Ref* slot) {
  return {*static_cast<const volatile uintptr_t*>(&slot->bits)};
}

/// Native code passes it as two arguments.
struct Stack {
  PyThreadState* thread;
  PyFrame* frame;

  [[nodiscard]] PyCodeObject* code() const { return _PyFrame_GetCode(frame); }
  [[nodiscard]] PyObject* name(int64_t index) const {
    return PyTuple_GET_ITEM(code()->co_names, index);
  }
  [[nodiscard]] int depth() const {
    return static_cast<int>(frame->stackpointer - _PyFrame_Stackbase(frame));
  }
  /// The top is 1.
  [[nodiscard]] Ref* at(int64_t n) const { return frame->stackpointer - n; }
  [[nodiscard]] PyObject* peek(int64_t n) const { return objectOf(*at(n)); }
  /// For a loop or a `yield from`, whose slots have so many others above them.
  [[nodiscard]] PyObject* iterator(int64_t above = 0) const { return peek(above + kIteratorSlots); }
  /// Null unless that iterator is a sequence.
  [[nodiscard]] Ref* index(int64_t above = 0) const {
    return kHasIndexSlot && PyStackRef_IsTaggedInt(*at(above + 1)) ? at(above + 1) : nullptr;
  }
  /// Completes the slots of an iterator that keeps its own position.
  void pushNoIndex() const {
    if (kHasIndexSlot) {
      push(PyStackRef_NULL);
    }
  }
  /// Pops an owned reference.
  [[nodiscard]] PyObject* take() const {
    return PyStackRef_AsPyObjectSteal(*--frame->stackpointer);
  }
  void swapTopWith(int64_t n) const {
    const Ref top = loadAlone(at(1));
    *at(1) = loadAlone(at(n));
    *at(n) = top;
  }
  /// For operands whose references have gone elsewhere.
  void forget(int64_t count) const { frame->stackpointer -= count; }
  /// Takes the reference over.
  void push(PyObject* object) const { push(PyStackRef_FromPyObjectSteal(object)); }
  void push(Ref reference) const { *frame->stackpointer++ = reference; }
  [[gnu::always_inline]] void drop(int64_t count) const {
    frame->stackpointer = dropFromTop(count);
  }
  /// Gives the new top, and leaves it to the caller to store.
  [[nodiscard, gnu::always_inline]] Ref* dropFromTop(int64_t count) const {
    Ref* top = frame->stackpointer;
    for (; count > 0; --count) {
      const Ref reference = *--top;
      if (PyStackRef_RefcountOnObject(reference) != 0 && --objectOf(reference)->ob_refcnt == 0) {
        // A finalizer that collects must not find the dying object on the stack.
        frame->stackpointer = top;
        freeNow(objectOf(reference));
      }
    }
    return top;
  }

  [[nodiscard, gnu::always_inline]] Outcome goOn() const {
    return isCurrent(frame) ? kGoOn : kStop;
  }
  /// Faulty C code may fail without saying why.
  [[nodiscard, gnu::always_inline]] Outcome raised() const {
    if (thread->current_exception == nullptr) [[unlikely]] {
      PyErr_SetString(PyExc_SystemError, "error return without exception set");
    }
    return kStop;
  }
  /// For an instruction that gives nothing. `status` is negative if it raised.
  [[nodiscard, gnu::always_inline]] Outcome done(int64_t consumed, int status) const {
    drop(consumed);
    return status < 0 ? raised() : goOn();
  }
  [[nodiscard, gnu::always_inline]] Outcome fail(int64_t consumed) const {
    return done(consumed, -1);
  }
  /// Replaces the operands with a result. False if that is null.
  [[nodiscard, gnu::always_inline]] bool replace(int64_t consumed, PyObject* result) const {
    Ref* top = dropFromTop(consumed);
    if (result != nullptr) [[likely]] {
      *top++ = PyStackRef_FromPyObjectSteal(result);
    }
    frame->stackpointer = top;
    return result != nullptr;
  }
  /// The same, for the end of an instruction, which has raised if the result is null.
  [[nodiscard, gnu::always_inline]] Outcome give(int64_t consumed, PyObject* result) const {
    return replace(consumed, result) ? goOn() : raised();
  }
  /// The interpreter looks for signals, other threads and garbage after each call of C code.
  [[nodiscard, gnu::always_inline]] Outcome giveAndPoll(int64_t consumed, PyObject* result) const {
    if (!replace(consumed, result)) {
      return raised();
    }
    if ((_Py_atomic_load_uintptr_relaxed(&thread->eval_breaker) & _PY_EVAL_EVENTS_MASK) != 0 &&
        !defersPoll(frame) && _Py_HandlePending(thread) != 0) [[unlikely]] {
      return fail(1);
    }
    return goOn();
  }
  /// `give`, for a C function's truth: negative if it raised.
  [[nodiscard, gnu::always_inline]] Outcome giveTruth(int64_t consumed, int truth) const {
    PyObject* result = truth != 0 ? Py_True : Py_False;
    return give(consumed, truth < 0 ? nullptr : result);
  }
};

/// The objects of some slots, as C functions take them, with a spare place in front.
class Objects {
 public:
  Objects(const Ref* first, int64_t count)
      : objects_(count < kFew ? few_ : PyMem_New(PyObject*, count + 1)) {
    if (objects_ == nullptr) [[unlikely]] {
      PyErr_NoMemory();
      return;
    }
#pragma GCC unroll 1
    for (int64_t n = 0; n < count; ++n) {
      objects_[n + 1] = objectOf(loadAlone(first + n));
    }
  }
  ~Objects() {
    if (objects_ != few_) [[unlikely]] {
      PyMem_Free(static_cast<void*>(objects_));
    }
  }
  Objects(const Objects&) = delete;
  Objects& operator=(const Objects&) = delete;

  /// False after a MemoryError.
  explicit operator bool() const { return objects_ != nullptr; }
  [[nodiscard]] PyObject** data() const { return objects_ + 1; }

 private:
  static constexpr int kFew = 11;
  PyObject* few_[kFew];  // NOLINT(*-avoid-c-arrays, *-member-init)
  PyObject** objects_;
};

}  // namespace tierup::python

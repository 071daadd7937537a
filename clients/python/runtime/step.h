// The generic executor: runs any instruction on a native frame. It is the generic translation, and
// the interpreter that profiles and that goes on after an exit.
#pragma once

#include <initializer_list>

#include "clients/python/profile/observation.h"
#include "clients/python/runtime/objects.h"
#include "clients/python/runtime/publish.h"

namespace tierup::python {

/// An instruction in progress. A function that takes one gives false if it raised an exception.
class Step {
 public:
  Step(PyThreadState* state, Frame* own)
      : thread(state),
        frame(own),
        function(frame->function()),
        i(function.bytecode[frame->point().pc]),
        operands(frame->stack(function) + i.base()) {}

  /// Runs the frame's instruction, unless it is foreign or ends the frame. After a failure its
  /// operands are gone from the stack. Sets the frame's trap if native code cannot go on.
  bool run() { return settle(dispatch()); }
  /// What `run` does after the instruction itself.
  bool settle(bool hasSucceeded);
  /// Completes an instruction whose call has returned.
  bool complete(Place place);

  /// An operand; null for Null. Below 0, what the instruction leaves on the stack.
  PyObject* operator[](int n) const {
    return operands[n].isObject() ? operands[n].object() : nullptr;
  }
  /// Moves an operand out.
  [[nodiscard]] Value take(int n) const { return std::exchange(operands[n], Value()); }
  [[nodiscard]] PyObject* name(int index) const {
    return PyTuple_GET_ITEM(function.code->co_names, index);
  }

  [[nodiscard]] bool boxOperand(int n) const;
  [[nodiscard]] bool boxOperands() const;
  /// Must come before any code that may look at frames or run Python code. Boxes the operands.
  bool goOutside();

  /// Drops the operands, and leaves these in their place.
  bool give(std::initializer_list<Value> results) const {
    for (int turn = 0; turn < i.consumed; ++turn) {
      releaseQuietly(operands[i.droppedIn(turn)]);
    }
    std::ranges::copy(results, operands);
    return true;
  }
  /// For what a function of CPython returned.
  bool give(PyObject* result) const { return result != nullptr && give({Value::of(result)}); }
  bool giveTruth(int64_t truth) const { return truth >= 0 && give({Value::ofBool(truth != 0)}); }
  bool giveNothing(int status) const { return status >= 0 && give({}); }
  /// For what an allocation of objects.h returned.
  bool giveNew(PyObject* result) const {
    return give(result != nullptr ? result : PyErr_NoMemory());
  }

  PyThreadState* const thread;
  Frame* const frame;
  Function& function;
  const Instruction& i;
  Value* const operands;
  /// Seen bits.
  uint32_t seen = 0;
  bool hasJumped = false;

 private:
  bool dispatch();
};

// variables.cpp
bool accessVariable(Step& step);
bool loadAttribute(Step& step);
bool storeAttribute(Step& step);
bool loadSuperAttribute(Step& step);
bool loadSpecial(Step& step);
/// Unboxes the locals that the function keeps unboxed.
void unboxLocals(Frame* frame, const Function& function);

// operators.cpp
bool binaryOperation(Step& step);
bool compare(Step& step);
bool storeSubscript(Step& step);
bool accessSlice(Step& step);
bool testTruth(Step& step);
/// For an operator whose handler has returned.
bool completeOperation(Step& step);
/// `is`. An unboxed number is any box of its value.
bool isIdentical(int64_t left, int64_t leftTag, int64_t right, int64_t rightTag);

// collections.cpp
bool build(Step& step);
bool extend(Step& step);
bool unpack(Step& step);
bool getIterator(Step& step);
bool iterate(Step& step);
/// For native code: runs a FOR_ITER. True if it jumped.
bool executeIteration(PyThreadState* thread, Frame* frame);
bool match(Step& step);

// calls.cpp
bool call(Step& step);
/// For native code: runs a CALL.
void executeCall(PyThreadState* thread, Frame* frame);
/// For native code: makes a CALL's call by way of CPython, and leaves the operands as they are.
/// On failure it drops them, and gives null.
PyObject* callOutsideNatively(PyThreadState* thread, Frame* frame, Value* operands, int64_t count,
                              PyObject* keywords);
/// Runs a frame that the call's operands have moved into. Those above `kept` are then its result.
bool runBound(Step& step, int kept, const Function& callee);
/// For a class whose `__init__` has returned.
bool completeConstruction(Step& step);

// starred_calls.cpp
bool callWithSequence(Step& step);

// exceptions.cpp
bool handleException(Step& step);

// generators.cpp
bool send(Step& step);
/// A FOR_ITER, a SEND, or a CALL of `next` or `send`. Nothing if CPython must do it.
std::optional<bool> resume(Step& step);
/// For one whose generator has yielded or returned.
bool completeResumption(Step& step);

}  // namespace tierup::python

// Gives a call's arguments to a Python function's parameters.
#pragma once

#include "clients/python/translate/tracelet.h"

namespace tierup::python {

/// What is known of a call's arguments before it runs.
struct ArgumentShape {
  int positional = 0;
  /// Of the arguments after those. Null for one that only the run can name, which no parameter has.
  std::vector<PyObject*> names;
};

struct Arguments {
  Operands values;
  /// One for each name of the shape.
  std::vector<Val> keys;
  /// What a borrowed one is borrowed from may not outlast the call.
  bool areHeldBriefly = false;
  /// Once for each reference that CPython's own way to the callee has, in a tuple, a dictionary or
  /// an array. The callee can count them.
  Operands inTransit;
  /// What CPython has a reference to besides, until it has the result. That goes above the
  /// instruction's operands, where there must be room.
  std::optional<Val> heldAbove;

  [[nodiscard]] int count() const { return static_cast<int>(values.size()); }
  /// Adds these values to `inTransit`.
  void holdInTransit(int first, int end) {
    inTransit.insert(inTransit.end(), values.begin() + first, values.begin() + end);
  }
};

/// Which argument each parameter gets.
struct ArgumentPlan {
  static constexpr int kDefault = -1;
  Function* callee;
  int positional;
  /// For each named parameter.
  std::vector<int> sources;
  /// The arguments that go to `**kwargs`.
  std::vector<int> extras;
};

/// Nothing if the call is an error, or if the generic translation must bind it.
std::optional<ArgumentPlan> planArguments(Function* callee, const ArgumentShape& shape);

/// A call of a Python function whose checks have been made, and which has had no effect yet.
class CheckedCall {
 public:
  CheckedCall(Tracelet& t, Val function, ArgumentPlan plan);

  /// Gives the parameters, which take the arguments over. Packing them may still exit.
  Operands bind(const Arguments& arguments);
  [[nodiscard]] Function& callee() const { return *plan_.callee; }

 private:
  Tracelet& t_;
  ArgumentPlan plan_;
  std::vector<Val> defaults_;
};

/// Calls it as C code does, which leaves the instruction all its operands. Gives what `invoke`
/// does. A tuple of what is in transit takes the place of a call's null operand.
Operand callKeepingOperands(Tracelet& t, Val function, const ArgumentPlan& plan,
                            const Arguments& arguments);
/// The same for an `__init__`, whose first argument is a new instance of the class that is called.
/// The tuple takes the class's place, and the instance that of the null.
void initializeKeepingOperands(Tracelet& t, CheckedCall& call, PyObject* function,
                               const Arguments& arguments);

}  // namespace tierup::python

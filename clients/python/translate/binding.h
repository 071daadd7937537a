// Gives a call's arguments to a Python function's parameters.
#pragma once

#include "clients/python/translate/tracelet.h"

namespace tierup::python {

/// Which argument each parameter gets.
struct ArgumentPlan {
  static constexpr int kDefault = -1;
  /// For each named parameter.
  std::vector<int> sources;
  /// How many arguments have no keyword.
  int positional = 0;
};

/// `count` includes the keyword arguments, which come last. Nothing if the call is an error, or if
/// the generic translation must bind it.
std::optional<ArgumentPlan> planArguments(const Tracelet& t, const Function* callee, int count);

/// A call of a Python function whose checks have been made, and which has had no effect yet.
class CheckedCall {
 public:
  CheckedCall(Tracelet& t, Val function, Function& callee, ArgumentPlan plan);

  /// Gives the parameters, which take the arguments over. `**kwargs` is left null, for `invoke`.
  /// Packing them may still exit. If
  /// `areHeldBriefly`, what a borrowed argument is borrowed from does not outlast the call.
  Operands bind(const Operands& arguments, bool areHeldBriefly = false);

 private:
  Tracelet& t_;
  Function& callee_;
  ArgumentPlan plan_;
  std::vector<Val> defaults_;
};

}  // namespace tierup::python

// Estimates whether the interpreter gains by entering a function's native code. Code that mostly
// calls CPython runs faster in the interpreter, which has its frames at hand.
#pragma once

#include <cstdint>
#include <vector>

namespace tierup::python {

class Function;

/// In nanoseconds, over the profiled runs. The translator fills it in.
struct Payoff {
  static constexpr double kSavedByInstruction = 1.2;
  static constexpr double kSavedByCall = 12;
  static constexpr double kLostByExecutor = 18;
  static constexpr double kLostByShownLocal = 0.7;
  static constexpr double kLostByYield = 25;
  static constexpr double kLostByEntry = 20;
  static constexpr double kLostByPublishedFrame = 25;

  struct Call {
    uint32_t callee;
    double runs;
  };
  double saved = 0;
  std::vector<Call> calls;
  /// Runs of instructions that publish the frame.
  double publications = 0;

  /// Counts translations. A verdict holds until the next, which may be a callee's.
  static inline uint32_t era = 1;
  uint32_t eraOfVerdicts = 0;
  bool isWorthCalling = false;
  bool isWorthLooping = false;
};

/// For a translated function, entered at its start or else in a loop.
bool isWorthEntering(Function& function, bool isCall);

}  // namespace tierup::python

// Estimates whether the interpreter gains by entering a function's native code. Code that mostly
// calls CPython runs faster in the interpreter, which has its frames at hand.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace tierup::python {

class Function;

/// Where CPython would enter: at a call, in a loop, or when C code resumes a generator.
enum class Entry : uint8_t { Call, Loop, Resumption };

/// In nanoseconds, over the profiled runs. The translator fills it in.
struct Payoff {
  static constexpr double kSavedByInstruction = 1;
  static constexpr double kSavedByCall = 10;
  static constexpr double kLostByExecutor = 16;
  static constexpr double kLostByOutsideCall = 7;
  static constexpr double kLostByShownLocal = 0.5;
  static constexpr double kLostByHandOver = 60;
  static constexpr double kLostByException = 120;
  static constexpr double kLostByEntry = 20;
  static constexpr double kLostByPublishedFrame = 22;

  struct Call {
    uint32_t callee;
    double runs;
  };
  double saved = 0;
  std::vector<Call> calls;
  /// Runs of instructions that publish the frame.
  double publications = 0;
  double yields = 0;

  /// Counts translations. A verdict holds until the next, which may be a callee's.
  static inline uint32_t era = 1;
  uint32_t eraOfVerdicts = 0;
  /// By Entry.
  std::array<bool, 3> verdicts{};
};

/// For a translated function.
bool isWorthEntering(Function& function, Entry entry);

}  // namespace tierup::python

#include "server/tool/explain/balance.h"

#include <fmt/format.h>

#include "server/tool/explain/words.h"

namespace tierup::server::explain {
namespace {

/// The seconds that the interpreter would need more, for each second here.
struct Saving {
  double least, most;
};
constexpr Saving kNative{0.5, 5};
/// For native code that seldom calls the runtime, such as arithmetic.
constexpr Saving kPlainNative{0.5, 30};
/// The interpreter does the runtime's work too, in its own specialised ways.
constexpr Saving kRuntime{-0.15, 0.25};
/// Less is too few samples for a verdict, and too little to mind.
constexpr double kNoticeable = 0.02;

const Saving& savingOfNativeCode(const Times& times) {
  return times[Activity::Native] > 2 * times[Activity::Runtime] ? kPlainNative : kNative;
}

}  // namespace

Balance::Balance(const Times& times) : shares_(times) {
  for (double& amount : shares_.amounts) {
    amount = amount > 0 ? amount / times.total() : 0;
  }
}

double Balance::leastGain() const {
  return (savingOfNativeCode(shares_).least * shares_[Activity::Native]) +
         (kRuntime.least * shares_[Activity::Runtime]);
}

double Balance::mostGain() const {
  return (savingOfNativeCode(shares_).most * shares_[Activity::Native]) +
         (kRuntime.most * shares_[Activity::Runtime]);
}

Balance::Verdict Balance::verdict() const {
  if (cost() > std::max(mostGain(), kNoticeable)) {
    return Verdict::Loses;
  }
  return leastGain() > std::max(cost(), kNoticeable) ? Verdict::Wins : Verdict::Even;
}

std::string Balance::headline() const {
  switch (verdict()) {
    case Verdict::Wins:
      return "In this run, the JIT gains more than its own work costs";
    case Verdict::Even:
      return "In this run, the JIT may gain no more than its own work costs";
    case Verdict::Loses:
      break;
  }
  return "In this run, the JIT's own work outweighs its gain";
}

std::vector<std::string> Balance::details() const {
  std::vector<std::string> sentences{fmt::format("Its work took {} of the run, and exits {}.",
                                                 percent(shares_[Activity::Jit]),
                                                 percent(shares_[Activity::Exits]))};
  const double compiled = shares_[Activity::Native] + shares_[Activity::Runtime];
  sentences.push_back(
      compiled > 0 ? fmt::format("Native code and the runtime ran for {}, and must be {:.2f} times "
                                 "as fast as the interpreter to repay that.",
                                 percent(compiled), 1 + (cost() / compiled))
                   : "No sample found native code running.");
  if (verdict() == Verdict::Loses && compiled > 0) {
    sentences.push_back(fmt::format("They are estimated to save at most {}.", percent(mostGain())));
  }
  if (verdict() != Verdict::Wins) {
    sentences.emplace_back(
        "A run that is not recorded has a budget and gets code sooner: time it against "
        "TIERUP_MODE=off.");
  }
  return sentences;
}

}  // namespace tierup::server::explain

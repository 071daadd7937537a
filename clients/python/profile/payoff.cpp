#include "clients/python/profile/payoff.h"

#include <algorithm>
#include <utility>

#include "clients/python/function.h"

namespace tierup::python {
namespace {

constexpr int kDeepest = 3;

double callsOf(const Function& function) {
  return std::max(function.profile(function.bytecode.firstPc()).count, 1U);
}

double savedBy(const Function& function, int depth) {
  double saved =
      function.payoff.saved -
      (Payoff::kLostByPublishedFrame * std::min(function.payoff.publications, callsOf(function)));
  for (const auto& [index, runs] : function.payoff.calls) {
    const Function* callee = depth < kDeepest ? Function::all[index] : nullptr;
    if (callee != nullptr) {
      // A callee that gains more than an entry costs gains it under an interpreted caller too.
      saved +=
          runs * std::min(savedBy(*callee, depth + 1) / callsOf(*callee), Payoff::kLostByEntry);
    }
  }
  return saved;
}

}  // namespace

bool isWorthEntering(Function& function, bool isCall) {
  Payoff& payoff = function.payoff;
  if (std::exchange(payoff.eraOfVerdicts, Payoff::era) != Payoff::era) [[unlikely]] {
    const double saved = savedBy(function, 1);
    payoff.isWorthCalling = tierup_is_eager() || saved > Payoff::kLostByEntry * callsOf(function);
    payoff.isWorthLooping = tierup_is_eager() || saved >= 0;
  }
  return isCall ? payoff.isWorthCalling : payoff.isWorthLooping;
}

}  // namespace tierup::python

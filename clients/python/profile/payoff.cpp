#include "clients/python/profile/payoff.h"

#include <algorithm>

#include "clients/python/function.h"

namespace tierup::python {
namespace {

constexpr int kDeepest = 3;

double callsOf(const Function& function) {
  return std::max(function.profile(function.bytecode.firstPc()).count, 1U);
}

double savedBy(const Function& function, int depth) {
  double saved = function.payoff.saved;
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

bool isWorthEntering(const Function& function, bool isCall) {
  return tierup_is_eager() ||
         savedBy(function, 1) > (isCall ? Payoff::kLostByEntry * callsOf(function) : 0);
}

}  // namespace tierup::python

#include "clients/python/profile/payoff.h"

#include <algorithm>
#include <cmath>

#include "clients/python/function.h"

namespace tierup::python {
namespace {

constexpr int kDeepest = 3;

double callsOf(const Function& function) {
  return static_cast<double>(std::max<uint64_t>(function.entries(), 1));
}

double savedBy(const Function& function, int depth) {
  double saved =
      function.payoff.saved -
      (Payoff::kLostByPublishedFrame * std::min(function.payoff.publications, callsOf(function)));
  for (const auto& [index, runs] : function.payoff.calls) {
    const Function* callee = depth < kDeepest ? Function::all[index] : nullptr;
    if (callee != nullptr) {
      // A function that gains more than an entry costs gains it under an interpreted caller too.
      const double each = savedBy(*callee, depth + 1) / callsOf(*callee);
      saved += runs * (callee->isGenerator ? each : std::min(each, Payoff::kLostByEntry));
    }
  }
  return saved;
}

[[gnu::noinline]] void judge(Function& function) {
  Payoff& payoff = function.payoff;
  const double saved = tierup_is_eager() ? HUGE_VAL : savedBy(function, 1);
  payoff.verdicts = {saved > Payoff::kLostByEntry * callsOf(function),
                     saved >= Payoff::kLostByHandOver * payoff.yields, saved >= 0};
  payoff.eraOfVerdicts = Payoff::era;
}

}  // namespace

bool isWorthEntering(Function& function, Entry entry) {
  Payoff& payoff = function.payoff;
  if (payoff.eraOfVerdicts != Payoff::era) [[unlikely]] {
    judge(function);
  }
  return payoff.verdicts[static_cast<size_t>(entry)];
}

}  // namespace tierup::python

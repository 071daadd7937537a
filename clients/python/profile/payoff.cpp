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

/// `del x` or `x = None`, which is to free an argument early. The interpreter would go on holding
/// the arguments of a function that it calls by way of C.
bool dropsArgument(const Function& function) {
  const Bytecode& bytecode = function.bytecode;
  for (int pc = 1; pc < bytecode.size(); ++pc) {
    const Instruction& i = bytecode[pc];
    const bool storesNone =
        i.opcode == STORE_FAST && bytecode[pc - 1].opcode == LOAD_CONST &&
        PyTuple_GET_ITEM(function.code->co_consts, bytecode[pc - 1].arg) == Py_None;
    if ((i.opcode == DELETE_FAST || storesNone) && i.arg < function.parameters) {
      return true;
    }
  }
  return false;
}

[[gnu::noinline]] void judge(Function& function) {
  Payoff& payoff = function.payoff;
  const double saved = tierup_is_eager() ? HUGE_VAL : savedBy(function, 1);
  payoff.verdicts = {saved > Payoff::kLostByEntry * callsOf(function) && !dropsArgument(function),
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

#include "server/tool/explain/heat.h"

#include "regions/select/code_size.h"

namespace tierup::server::explain {
namespace {

using Weights = std::map<Line, double>;

/// Most of a long routine is its slow paths.
constexpr uint32_t kDearestOp = 12;
/// Writing the frames, and what follows the return.
constexpr uint32_t kCallVmCost = 20;

std::optional<uint32_t> helperOf(const Op& op) {
  return imm::helper.isIn(op) ? std::optional<uint32_t>(imm::helper(op)) : std::nullopt;
}

/// For each helper, whether calling it may call one of these. A routine calls only earlier ones.
std::vector<bool> callersOf(const Vm& vm, const std::vector<uint32_t>& helpers) {
  std::vector<bool> isCaller(vm.helpers.size());
  for (uint32_t helper = 0; helper < vm.helpers.size(); ++helper) {
    isCaller[helper] = std::ranges::count(helpers, helper) != 0 ||
                       std::ranges::any_of(vm.helpers[helper].body, [&](const Op& op) {
                         return helperOf(op) && isCaller[*helperOf(op)];
                       });
  }
  return isCaller;
}

template <typename Cost>
Weights weigh(const RegionView& view, const Program& program, const Cost& costOf) {
  Weights weights;
  for (const Step& step : view.steps()) {
    if (const double cost = costOf(*step.op); cost > 0) {
      weights[program.lineOf(step.spot)] += step.weight * cost;
    }
  }
  return weights;
}

Weights workOf(const RegionView& view, const Program& program) {
  const selecting::CodeSize size(*view.compile().vm);
  Weights work = weigh(view, program, [&](const Op& op) {
    return op.opcode == Opcode::CallVm ? kCallVmCost
                                       : std::min(size.of(op.opcode, op.immediates), kDearestOp);
  });
  return work.empty() ? Weights{{program.lineOf(view.compile().site), 1}} : work;
}

Weights scaled(Weights weights, double total) {
  double sum = 0;
  for (const auto& [line, weight] : weights) {
    sum += weight;
  }
  for (auto& [line, weight] : weights) {
    weight *= total / sum;
  }
  return weights;
}

void addCallout(const RegionView& view, const Program& program, const Callout& callout,
                double seconds, std::map<Line, Heat>& heat) {
  const Vm& vm = *view.compile().vm;
  // A helper that ends in a tail call is gone from the stack.
  const bool isKnown = !callout.helpers.empty() && callout.helpers[0] < vm.helpers.size();
  const std::vector<bool> isCaller = callersOf(vm, callout.helpers);
  const auto isCandidate = [&](const Op& op) {
    return helperOf(op) && (!isKnown || isCaller[*helperOf(op)]);
  };
  const bool isPlaced = std::ranges::any_of(view.steps(), [&](const Step& step) {
    return step.op->opcode == Opcode::CallVm && isCandidate(*step.op) &&
           program.lineOf(step.spot) == callout.line;
  });
  const Weights calls = isPlaced ? Weights{{*callout.line, 1}} : weigh(view, program, isCandidate);
  const bool isLibrary = isPlaced && callout.isInLibrary;
  for (const auto& [line, part] : scaled(calls.empty() ? workOf(view, program) : calls, seconds)) {
    heat[line].times[isLibrary ? Activity::Library : Activity::Runtime] += part;
    if (isKnown && !isLibrary) {
      heat[line].helpers[vm.helpers[callout.helpers[0]].name] += part;
    }
  }
}

}  // namespace

std::map<Line, Heat> sampledHeat(const RegionView& view, const Program& program) {
  std::map<Line, Heat> heat;
  if (const double seconds = view.compile().nativeSeconds; seconds > 0) {
    for (const auto& [line, part] : scaled(workOf(view, program), seconds)) {
      heat[line].times[Activity::Native] = part;
    }
  }
  for (const auto& [callout, seconds] : view.compile().callouts) {
    addCallout(view, program, callout, seconds, heat);
  }
  return heat;
}

std::map<Line, Heat> profiledHeat(const RegionView& view, const Program& program) {
  std::map<Line, Heat> heat;
  for (const auto& [line, work] : workOf(view, program)) {
    heat[line].times[Activity::Native] = work;
  }
  return heat;
}

}  // namespace tierup::server::explain

#include "server/tool/explain/heat.h"

#include "regions/select/code_size.h"

namespace tierup::server::explain {
namespace {

/// A place has no caller here unless that is in the region.
using Weights = std::map<Place, double>;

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

Place placeOf(const RegionView& view, const Program& program, const Step& step) {
  std::vector<Line> frames{program.lineOf(step.spot)};
  for (const Spot call : view.callsTo(step.instance)) {
    frames.push_back(program.lineOf(call));
  }
  return {frames.front(), program.callerAmong(frames)};
}

template <typename Cost>
Weights weigh(const RegionView& view, const Program& program, const Cost& costOf) {
  Weights weights;
  for (const Step& step : view.steps()) {
    if (const double cost = costOf(*step.op); cost > 0) {
      weights[placeOf(view, program, step)] += step.weight * cost;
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
  return work.empty() ? Weights{{program.placeOf(program.lineOf(view.compile().site), {}), 1}}
                      : work;
}

/// Divides the time that the region took for a caller outside it.
Weights divided(const Weights& weights, double seconds, Caller outside) {
  double sum = 0;
  for (const auto& [place, weight] : weights) {
    sum += weight;
  }
  Weights parts;
  for (const auto& [place, weight] : weights) {
    parts[{place.line, place.caller ? place.caller : outside}] += weight * seconds / sum;
  }
  return parts;
}

void addCallout(const RegionView& view, const Program& program, const Callout& callout,
                double seconds, std::map<Place, Heat>& heat) {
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
  const Weights calls = isPlaced ? Weights{{program.placeOf(*callout.line, {}), 1}}
                                 : weigh(view, program, isCandidate);
  const bool isLibrary = isPlaced && callout.isInLibrary;
  for (const auto& [place, part] :
       divided(calls.empty() ? workOf(view, program) : calls, seconds, callout.caller)) {
    heat[place].times[isLibrary ? Activity::Library : Activity::Runtime] += part;
    if (isKnown && !isLibrary) {
      heat[place].helpers[vm.helpers[callout.helpers[0]].name] += part;
    }
  }
}

}  // namespace

std::map<Place, Heat> sampledHeat(const RegionView& view, const Program& program) {
  std::map<Place, Heat> heat;
  const Weights work = view.compile().nativeSeconds.empty() ? Weights() : workOf(view, program);
  for (const auto& [caller, seconds] : view.compile().nativeSeconds) {
    for (const auto& [place, part] : divided(work, seconds, caller)) {
      heat[place].times[Activity::Native] += part;
    }
  }
  for (const auto& [callout, seconds] : view.compile().callouts) {
    addCallout(view, program, callout, seconds, heat);
  }
  return heat;
}

std::map<Place, Heat> profiledHeat(const RegionView& view, const Program& program) {
  std::map<Place, Heat> heat;
  for (const auto& [place, work] : workOf(view, program)) {
    heat[place].times[Activity::Native] = work;
  }
  return heat;
}

}  // namespace tierup::server::explain

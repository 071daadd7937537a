#include "regions/select.h"

#include <fmt/core.h>

#include <set>
#include <stdexcept>
#include <utility>

#include "regions/select/inliner.h"
#include "regions/select/selectors.h"

namespace tierup {
namespace {

using selecting::Cfg;
using selecting::Context;
using selecting::Outcome;
using selecting::TypeFlow;

const Cfg& cfgOf(Context& context, uint32_t id) {
  const Function* function = context.find(id);
  if (function == nullptr) {
    throw std::runtime_error(fmt::format("function {} has no profile", id));
  }
  return context.cfgOf(*function);
}

Outcome runSelector(Context& context, const selecting::FlowStart& start, const Request& request,
                    TypeFlow& flow) {
  const RegionOptions& options = context.options();
  const std::set<uint32_t>* stops = options.stopAtCompiled ? &request.compiledOffsets : nullptr;
  switch (options.mode) {
    case RegionMode::HotBlock:
      flow.admitEntry();
      flow.settle();
      return {};
    case RegionMode::HotTrace:
      return selectTrace(context, start, request, flow);
    case RegionMode::WholeCfg:
      return growRegion(flow, {.budget = options.budget, .hottestFirst = false, .stops = stops});
    case RegionMode::HotCfg:
      break;
  }
  return growRegion(flow, {.budget = options.budget,
                           .minCount = options.minBlockShare * flow.entry().count,
                           .minProbability = options.minArcProbability,
                           .stops = stops});
}

}  // namespace

Selection selectRegion(const Vm& vm, const Profile& profile, const Request& request,
                       const RegionOptions& options) {
  Context context(vm, profile, options);
  const Cfg& cfg = cfgOf(context, request.function);
  const std::optional<uint32_t> chain = cfg.chainAt(request.offset);
  if (!chain) {
    throw std::runtime_error(fmt::format("function {} has no translation at offset {}",
                                         request.function, request.offset));
  }
  // Native code can be entered with any types, so the live ones only guide a tracelet's choice.
  const selecting::FlowStart start{&cfg, *chain, context.noFacts(), false, options.pruneArcs};
  TypeFlow flow(context, start);
  const bool isTracelet =
      !cfg.hasCounts && !request.liveTypes.empty() && options.mode != RegionMode::WholeCfg;
  const Outcome outcome = isTracelet ? selectTracelet(context, start, request, flow)
                                     : runSelector(context, start, request, flow);
  if (flow.admitted().empty()) {
    throw std::runtime_error(
        fmt::format("no translation at offset {} of function {} takes the live types",
                    request.offset, request.function));
  }
  selecting::Plan plan = makePlan(flow, selecting::WeightUnit::Counts, outcome.truncated);
  Selection selection =
      assemble(context, inlineCalls(context, std::move(plan), outcome.inlineDepth));
  selection.selector =
      isTracelet ? "tracelet" : kRegionModes.at(static_cast<size_t>(options.mode)).first;
  return selection;
}

}  // namespace tierup

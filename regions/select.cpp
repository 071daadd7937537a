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
  const Function* function = context.profile().find(id);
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

/// Calls `covers` with each node of the region's own frame.
template <typename Covers>
Selection selectWith(Context& context, const Request& request, Covers covers) {
  const RegionOptions& options = context.options();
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
  for (const auto& [node, admitted] : flow.admitted()) {
    covers(node);
  }
  selecting::Plan plan = makePlan(flow, selecting::WeightUnit::Counts, outcome.truncated);
  Selection selection =
      assemble(context.profile(), inlineCalls(context, std::move(plan), outcome.inlineDepth));
  selection.selector =
      isTracelet ? "tracelet" : kRegionModes.at(static_cast<size_t>(options.mode)).first;
  return selection;
}

/// Adds the offsets that a region links to, and gives the heaviest of those that are waiting.
std::optional<uint32_t> addLinks(const Region& region, std::set<uint32_t>& heads,
                                 std::set<uint32_t>& waiting) {
  std::optional<uint32_t> heaviest;
  double mostWeight = -1;
  for (const RegionBlock& block : region.instances[0].blocks) {
    for (const Successor& successor : block.successors) {
      if (successor.block || !successor.isTranslated) {
        continue;
      }
      if (heads.insert(successor.offset).second) {
        waiting.insert(successor.offset);
      }
      if (waiting.contains(successor.offset) && successor.weight > mostWeight) {
        heaviest = successor.offset;
        mostWeight = successor.weight;
      }
    }
  }
  return heaviest;
}

}  // namespace

Selection selectRegion(const Vm& vm, const Profile& profile, const Request& request,
                       const RegionOptions& options) {
  Context context(vm, profile, options);
  return selectWith(context, request, [](uint32_t /*node*/) {});
}

/// After each region comes the one that it links to most, or else the lowest that is linked to, or
/// else one at the lowest translation that no region holds. Each ends where another starts.
std::vector<Selection> coverFunction(const Vm& vm, const Profile& profile, uint32_t function,
                                     const RegionOptions& options) {
  RegionOptions stopping = options;
  stopping.stopAtCompiled = true;
  Context context(vm, profile, stopping);
  const Cfg& cfg = cfgOf(context, function);

  std::vector<Selection> regions;
  Request request{.function = function};
  std::set<uint32_t>& heads = request.compiledOffsets;
  std::set<uint32_t> waiting;
  std::vector<bool> isCovered(cfg.nodes.size());
  std::optional<uint32_t> next;
  if (cfg.chainAt(cfg.function->entry)) {
    next = cfg.function->entry;
  }
  for (size_t uncovered = 0;;) {
    if (!next && !waiting.empty()) {
      next = *waiting.begin();
    }
    for (; !next && uncovered < cfg.nodes.size(); ++uncovered) {
      if (!isCovered[uncovered] && !heads.contains(cfg.nodes[uncovered].offset())) {
        next = cfg.nodes[uncovered].offset();
      }
    }
    if (!next) {
      return regions;
    }
    request.offset = *next;
    heads.insert(*next);
    waiting.erase(*next);
    regions.push_back(selectWith(context, request, [&](uint32_t node) { isCovered[node] = true; }));
    next = addLinks(regions.back().region, heads, waiting);
  }
}

}  // namespace tierup

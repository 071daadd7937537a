// The selectors that follow one path. Each walks ahead in a flow of its own, with the types of that
// path alone, and then admits the part that it keeps.
#include <algorithm>
#include <cmath>
#include <optional>

#include "regions/select/selectors.h"

namespace tierup::selecting {
namespace {

void admitPath(TypeFlow& flow, std::span<const uint32_t> path) {
  for (const uint32_t node : path) {
    if (flow.isReached(node)) {
      flow.admit(node);
    }
  }
  flow.settle();
}

/// One way on from an admitted node.
struct Step {
  const CfgArc* arc = nullptr;
  /// The members of the target's chain that can pass.
  std::vector<uint32_t> nodes;
};

std::vector<Step> stepsFrom(const TypeFlow& walk, uint32_t node) {
  const TypeFlow::Admitted& admitted = walk.admitted().at(node);
  std::vector<Step> steps;
  for (size_t index = 0; index < admitted.passing.size(); ++index) {
    const CfgArc& arc = walk.cfg().nodes[node].arcs[index];
    if (admitted.scan.arcs[index]) {
      steps.push_back({&arc, {}});
      if (arc.chain) {
        steps.back().nodes = nodesOf(walk.cfg().chains[*arc.chain], admitted.passing[index]);
      }
    }
  }
  return steps;
}

/// A trace spends fitness as it goes, and would ideally end where that runs out. A better exit is
/// worth ending earlier or later by as much as its quality. A trace that closes a loop or can go
/// no further before then ends there.
class TraceWalk {
 public:
  TraceWalk(Context& context, const FlowStart& start, const Request& request)
      : options_(context.options()), request_(request), walk_(context, start) {}

  Outcome select(TypeFlow& flow) {
    path_ = nodesOf(walk_.entry(), walk_.entryMembers());
    walk_.admitEntry();
    for (std::optional node = hottest(path_); node;) {
      node = advance(*node);
    }
    admitPath(flow, std::span(path_).first(best_.length));
    Outcome outcome{.truncated = truncated_};
    if (options_.traceCallPenalty > 0) {
      // The first level is paid for, by the calls on the trace.
      const double levels = 1 + (std::max(best_.spare, 0.0) / options_.traceCallPenalty);
      outcome.inlineDepth = static_cast<uint32_t>(std::min<double>(levels, UINT32_MAX));
    }
    return outcome;
  }

 private:
  struct End {
    size_t length = 0;
    double score = -HUGE_VAL;
    /// The fitness that is left for inlining.
    double spare = 0;
  };

  [[nodiscard]] uint32_t hottest(const std::vector<uint32_t>& nodes) const {
    return std::ranges::max(nodes, {},
                            [&](uint32_t node) { return walk_.cfg().nodes[node].count; });
  }

  [[nodiscard]] double fitness() const {
    return options_.traceFitness - static_cast<double>(walk_.size()) - penalties_;
  }

  void considerEnd(double quality, bool isLast) {
    const double score = isLast && fitness() >= 0 ? HUGE_VAL : quality - std::abs(fitness());
    if (score > best_.score) {
      best_ = {path_.size(), score, fitness() + quality};
    }
  }

  [[nodiscard]] double qualityOf(const CfgArc& arc) const {
    if (request_.compiledOffsets.contains(arc.target)) {
      return options_.traceCompiledQuality;
    }
    const bool isHeader = arc.chain && walk_.cfg().chains[*arc.chain].backWeight > 0;
    return isHeader ? options_.traceHeaderQuality : 0;
  }

  /// Weighs ending after this node, and gives the next if the walk goes on.
  std::optional<uint32_t> advance(uint32_t index) {
    const Node& node = walk_.cfg().nodes[index];
    penalties_ += static_cast<double>(walk_.admitted().at(index).scan.offers.size()) *
                  options_.traceCallPenalty;
    const std::vector<Step> steps = stepsFrom(walk_, index);
    if (steps.empty()) {
      // A return goes on in the caller's code, as a link to compiled code does.
      considerEnd(options_.traceCompiledQuality, true);
      return std::nullopt;
    }
    const Step& step =
        *std::ranges::max_element(steps, {}, [](const Step& way) { return way.arc->weight; });
    if (step.nodes.empty()) {
      considerEnd(qualityOf(*step.arc), true);
      return std::nullopt;
    }
    if (steps.size() > 1) {
      const double offTrace = 1 - (step.arc->weight / node.weight());
      penalties_ += options_.traceBranchPenalty * std::clamp(2 * offTrace, 0.0, 1.0);
    }
    const uint32_t next = hottest(step.nodes);
    if (walk_.admitted().contains(next)) {
      considerEnd(options_.traceLoopQuality, true);
      return std::nullopt;
    }
    considerEnd(qualityOf(*step.arc), false);
    const double bestQuality = std::max(
        {options_.traceLoopQuality, options_.traceCompiledQuality, options_.traceHeaderQuality});
    if (walk_.sizeWith(next) > options_.budget || fitness() < -bestQuality) {
      truncated_ = fitness() > 0;
      return std::nullopt;
    }
    penalties_ += step.arc->target <= node.offset() ? options_.traceBackEdgePenalty : 0;
    path_.push_back(next);
    walk_.admit(next);
    return next;
  }

  const RegionOptions& options_;
  const Request& request_;
  TypeFlow walk_;
  std::vector<uint32_t> path_;
  double penalties_ = 0;
  End best_;
  bool truncated_ = false;
};

}  // namespace

Outcome selectTrace(Context& context, const FlowStart& start, const Request& request,
                    TypeFlow& flow) {
  return TraceWalk(context, start, request).select(flow);
}

/// With no counts nothing says which way a branch goes, so a tracelet goes on only while the live
/// types leave no choice.
Outcome selectTracelet(Context& context, const FlowStart& start, const Request& request,
                       TypeFlow& flow) {
  FlowStart live{.cfg = start.cfg, .chain = start.chain, .facts = context.noFacts()};
  live.facts.narrow(request.liveTypes);
  TypeFlow walk(context, live);
  std::vector<uint32_t> path = nodesOf(walk.entry(), walk.entryMembers());
  walk.admitEntry();
  const uint32_t budget = std::min(context.options().traceletBudget, context.options().budget);
  Outcome outcome;
  for (bool goesOn = path.size() == 1; goesOn;) {
    const std::vector<Step> steps = stepsFrom(walk, path.back());
    goesOn = steps.size() == 1 && steps[0].nodes.size() == 1 &&
             !walk.admitted().contains(steps[0].nodes[0]) &&
             !request.compiledOffsets.contains(steps[0].arc->target);
    if (goesOn && walk.sizeWith(steps[0].nodes[0]) > budget) {
      outcome.truncated = true;
      break;
    }
    if (goesOn) {
      path.push_back(steps[0].nodes[0]);
      walk.admit(path.back());
    }
  }
  admitPath(flow, path);
  return outcome;
}

}  // namespace tierup::selecting

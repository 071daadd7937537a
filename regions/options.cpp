#include "regions/options.h"

namespace tierup {

std::span<const RegionFlag> regionFlags() {
  using Options = RegionOptions;
  static constexpr auto kFlags = std::to_array<RegionFlag>({
      {"region-budget", "Size of a region without its inlined callees", &Options::budget},
      {"tracelet-budget", "Size of a region chosen from live types", &Options::traceletBudget},
      {"min-block-share", "hotcfg leaves out blocks that ran less, relative to the entry",
       &Options::minBlockShare},
      {"min-arc-probability", "hotcfg does not follow less likely arcs",
       &Options::minArcProbability},
      {"stop-at-compiled", "hotcfg and wholecfg end at offsets that have native code",
       &Options::stopAtCompiled},
      {"prune-arcs", "Leave out translations whose guards cannot pass", &Options::pruneArcs},
      {"relax-percent",
       "Merge translations that differ only in guards if the hottest has less of their runs",
       &Options::relaxPercent},

      {"trace-fitness", "What a trace may spend on size and penalties", &Options::traceFitness},
      {"trace-branch-penalty", "Fitness for a branch that leaves the trace half the time",
       &Options::traceBranchPenalty},
      {"trace-back-edge-penalty", "Fitness for a back edge that closes no loop",
       &Options::traceBackEdgePenalty},
      {"trace-call-penalty", "Fitness for a call, and for each further level of inlining",
       &Options::traceCallPenalty},
      {"trace-loop-quality", "Fitness that closing a loop is worth", &Options::traceLoopQuality},
      {"trace-compiled-quality", "Fitness that ending at native code is worth",
       &Options::traceCompiledQuality},
      {"trace-header-quality", "Fitness that ending at a loop header is worth",
       &Options::traceHeaderQuality},

      {"inline-calls", "Inline calls", &Options::inlineCalls},
      {"inline-budget", "Size of all inlined callees of a region", &Options::inlineBudget},
      {"inline-max-size", "Size of one inlined callee", &Options::inlineMaxSize},
      {"inline-tiny-size", "Size up to which a callee is inlined however rare the call",
       &Options::inlineTinySize},
      {"inline-tiny-budget", "Size that tiny callees may add beyond --inline-budget",
       &Options::inlineTinyBudget},
      {"inline-depth", "Levels of inlined calls", &Options::inlineDepth},
      {"inline-recursion", "Levels at which a function is inlined into itself",
       &Options::inlineRecursion},
      {"inline-targets", "Callees inlined at one instruction", &Options::inlineTargets},
      {"inline-max-sites", "Calls that are weighed for one region", &Options::inlineMaxSites},
      {"inline-min-payoff", "Instructions saved per entry that each unit of size must bring",
       &Options::inlineMinPayoff},
      {"inline-call-cost", "Instructions that a real call costs", &Options::inlineCallCost},
      {"inline-frame-cost", "Instructions that each inlined frame adds to a call_vm",
       &Options::inlineFrameCost},
      {"inline-exit-cost", "Instructions that an exit from an inlined frame costs",
       &Options::inlineExitCost},
      {"inline-type-bonus", "Instructions saved by each argument whose type is known",
       &Options::inlineTypeBonus},
  });
  return kFlags;
}

}  // namespace tierup

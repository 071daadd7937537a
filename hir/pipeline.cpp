#include "hir/pipeline.h"

#include <array>
#include <stdexcept>
#include <string>

#include "hir/lower_frames.h"
#include "hir/passes/passes.h"
#include "hir/verifier.h"

namespace tierup::hir {
namespace {

/// A chain of tests on one phi loses a test in each round.
constexpr int kThreadingRounds = 3;

bool runLowerFrames(Graph& graph, const Options& /*options*/) {
  lowerFrames(graph);
  return true;
}

constexpr Pass kRemoveRedundantPhis{"remove-redundant-phis", removeRedundantPhis,
                                    &Options::simplify};
constexpr Pass kSimplify{"simplify", simplify, &Options::simplify};
constexpr Pass kPropagateFacts{"propagate-facts", propagateFacts, &Options::propagateFacts};
constexpr Pass kUnboxPhis{"unbox-phis", unboxPhis, &Options::unboxPhis};
constexpr Pass kThreadJumps{"thread-jumps", threadJumps, &Options::threadJumps};
constexpr Pass kCleanCfg{"clean-cfg", cleanCfg, &Options::cleanCfg};
constexpr Pass kForwardLoads{"forward-loads", forwardLoads, &Options::forwardLoads};
constexpr Pass kPeelLoops{"peel-loops", peelLoops, &Options::peelLoops};
constexpr Pass kSinkAllocations{"sink-allocations", sinkAllocations, &Options::sinkAllocations};
constexpr Pass kNarrowStores{"narrow-stores", narrowStores, &Options::narrowStores};
constexpr Pass kRemoveDeadCode{"remove-dead-code", removeDeadCode, &Options::removeDeadCode};
constexpr Pass kPrunePops{"prune-pops", prunePops};
constexpr Pass kPlaceBoxes{"place-boxes", placeBoxes};
constexpr Pass kPruneReferences{"prune-references", pruneReferences};
constexpr Pass kPlaceReferences{"place-references", placeReferences};
constexpr Pass kDropKnown{"drop-known", dropKnown};
constexpr Pass kLowerFrames{"lower-frames", runLowerFrames};
constexpr Pass kAddStressExits{"add-stress-exits", addStressExits};

class Pipeline {
 public:
  Pipeline(Graph& graph, const Options& options, const PassObserver& observer)
      : graph_(graph), options_(options), observer_(observer) {}

  void runAll() {
    run(kCleanCfg);
    rewrite();
    inferTypes();
    tidy();
    for (int round = 0; round < kThreadingRounds && run(kThreadJumps); ++round) {
      rewrite();
      inferTypes();
      tidy();
    }
    if (run(kPeelLoops)) {
      // The first walk makes addresses invariant; the second then carries what is stored there.
      rewrite();
      tidy();
      rewrite();
      inferTypes();
      tidy();
    }
    if (run(kSinkAllocations)) {
      rewrite();
      inferTypes();
      tidy();
    }
    if (run(kPlaceBoxes)) {
      rewrite();
      inferTypes();
      tidy();
    }
    run(kNarrowStores);
    run(kDropKnown);
    tidy();
    if (options_.stressExitSeed != 0) {
      run(kAddStressExits);
    }
    if (run(kPlaceReferences)) {
      run(kSimplify);
      tidy();
    }
    run(kLowerFrames);
    run(kRemoveDeadCode);
  }

 private:
  /// Forwarding loads simplifies as it goes.
  void rewrite() {
    run(kRemoveRedundantPhis);
    run(options_.forwardLoads ? kForwardLoads : kSimplify);
  }

  void inferTypes() {
    run(kRemoveDeadCode);
    const bool learned = run(kPropagateFacts);
    if (run(kUnboxPhis) || learned) {
      rewrite();
    }
  }

  void tidy() {
    run(kPrunePops);
    run(kPruneReferences);
    run(kRemoveDeadCode);
    run(kCleanCfg);
  }

  /// Runs, times and verifies a pass, unless it is switched off.
  bool run(const Pass& pass) {
    if (pass.isOn != nullptr && !(options_.*pass.isOn)) {
      return false;
    }
    const auto start = std::chrono::steady_clock::now();
    const bool changed = pass.run(graph_, options_);
    if (observer_) {
      observer_(pass.name, graph_, std::chrono::steady_clock::now() - start);
    }
    if (options_.verifyEachPass) {
      try {
        verify(graph_);
      } catch (const std::logic_error& error) {
        throw std::logic_error("after " + std::string(pass.name) + ": " + error.what());
      }
    }
    return changed;
  }

  Graph& graph_;
  const Options& options_;
  const PassObserver& observer_;
};

}  // namespace

std::span<const Pass> allPasses() {
  static constexpr std::array kPasses = {kRemoveRedundantPhis, kSimplify,       kPropagateFacts,
                                         kUnboxPhis,           kThreadJumps,    kCleanCfg,
                                         kForwardLoads,        kPeelLoops,      kSinkAllocations,
                                         kNarrowStores,        kRemoveDeadCode, kDropKnown,
                                         kLowerFrames,         kAddStressExits, kPruneReferences,
                                         kPlaceReferences,     kPrunePops,      kPlaceBoxes};
  return kPasses;
}

std::span<const OptionFlag> optionFlags() {
  static constexpr auto kFlags = std::to_array<OptionFlag>({
      {"simplify", "Fold constants, number values and remove redundant phis", &Options::simplify},
      {"propagate-facts", "Infer types, ranges and constants through phis and branches",
       &Options::propagateFacts},
      {"unbox-phis", "Carry payloads, not VM values, through phis", &Options::unboxPhis},
      {"thread-jumps", "Copy small blocks whose branch a predecessor decides",
       &Options::threadJumps},
      {"clean-cfg", "Join blocks, and turn branches to exits into guards", &Options::cleanCfg},
      {"forward-loads", "Reuse loaded and stored values", &Options::forwardLoads},
      {"peel-loops", "Peel a loop's first iteration, so that invariant work leaves it",
       &Options::peelLoops},
      {"sink-allocations", "Remove allocations that do not escape", &Options::sinkAllocations},
      {"narrow-stores", "Store only the payload where the tag is already right",
       &Options::narrowStores},
      {"remove-dead-code", "Remove unused instructions", &Options::removeDeadCode},
      {"thread-limit", "The most instructions in a block that jump threading copies",
       &Options::threadLimit},
      {"peel-limit", "The most instructions in a loop that is peeled", &Options::peelLimit},
      {"peel-budget", "The most instructions that peeling adds to a region", &Options::peelBudget},
      {"verify-each-pass", "Verify the graph after every pass", &Options::verifyEachPass},
      {"stress-exit-seed", "If not 0, seeds extra exits that test the frame states",
       &Options::stressExitSeed},
  });
  return kFlags;
}

void optimize(Graph& graph, const Options& options, const PassObserver& observer) {
  Pipeline(graph, options, observer).runAll();
}

}  // namespace tierup::hir

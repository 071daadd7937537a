// The passes. Each has a file of its name, which states its invariants.
//
// A pass takes a graph that verifies and leaves one. It returns whether it changed something that
// other passes can profit from.
#pragma once

#include <span>
#include <string_view>

#include "hir/graph.h"
#include "hir/pipeline.h"

namespace tierup::hir {

struct Pass {
  std::string_view name;
  bool (*run)(Graph&, const Options&);
  /// Null for a pass that cannot be switched off.
  bool Options::* isOn = nullptr;
};

/// Each pass of the pipeline, once.
std::span<const Pass> allPasses();

bool removeRedundantPhis(Graph& graph, const Options& options);
bool simplify(Graph& graph, const Options& options);
bool propagateFacts(Graph& graph, const Options& options);
bool unboxPhis(Graph& graph, const Options& options);
bool threadJumps(Graph& graph, const Options& options);
bool cleanCfg(Graph& graph, const Options& options);
bool forwardLoads(Graph& graph, const Options& options);
bool peelLoops(Graph& graph, const Options& options);
bool sinkAllocations(Graph& graph, const Options& options);
bool narrowStores(Graph& graph, const Options& options);
bool prunePops(Graph& graph, const Options& options);
bool placeBoxes(Graph& graph, const Options& options);
bool pruneReferences(Graph& graph, const Options& options);
bool placeReferences(Graph& graph, const Options& options);
bool dropKnown(Graph& graph, const Options& options);
bool removeDeadCode(Graph& graph, const Options& options);
bool addStressExits(Graph& graph, const Options& options);

}  // namespace tierup::hir

// The optimizer: its options, and the passes in their order.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <variant>

#include "hir/graph.h"

namespace tierup::hir {

/// `optionFlags` documents each field.
struct Options {
  bool simplify = true;
  bool propagateFacts = true;
  bool unboxPhis = true;
  bool threadJumps = true;
  bool cleanCfg = true;
  bool forwardLoads = true;
  bool peelLoops = true;
  bool sinkAllocations = true;
  bool narrowStores = true;
  bool removeDeadCode = true;

  uint32_t threadLimit = 12;
  uint32_t peelLimit = 600;
  uint32_t peelBudget = 1500;

  bool verifyEachPass = false;
  uint32_t stressExitSeed = 0;
};

/// A field of Options as a command-line flag.
struct OptionFlag {
  /// Without the leading dashes.
  std::string_view name;
  std::string_view help;
  std::variant<bool Options::*, uint32_t Options::*> member;
};

/// One for each field of Options.
std::span<const OptionFlag> optionFlags();

/// Called after each pass that ran, with the graph as the pass left it.
using PassObserver =
    std::function<void(std::string_view pass, const Graph&, std::chrono::nanoseconds)>;

/// Optimizes a region and lowers its frames, which makes it ready for the backend.
void optimize(Graph& graph, const Options& options = {}, const PassObserver& observer = {});

}  // namespace tierup::hir

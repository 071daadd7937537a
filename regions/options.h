// The tunables of region selection.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <variant>

namespace tierup {

enum class RegionMode : uint8_t { HotBlock, HotTrace, HotCfg, WholeCfg };

/// The values of `--region-mode`, in the order of RegionMode.
inline constexpr std::array<std::pair<std::string_view, RegionMode>, 4> kRegionModes{{
    {"hotblock", RegionMode::HotBlock},
    {"hottrace", RegionMode::HotTrace},
    {"hotcfg", RegionMode::HotCfg},
    {"wholecfg", RegionMode::WholeCfg},
}};

/// `regionFlags` documents each field. A size counts the micro-ops that make code.
struct RegionOptions {
  RegionMode mode = RegionMode::HotCfg;

  uint32_t budget = 4000;
  uint32_t traceletBudget = 400;
  double minBlockShare = 0;
  double minArcProbability = 0;
  bool stopAtCompiled = false;
  bool pruneArcs = true;
  uint32_t relaxPercent = 100;

  uint32_t traceFitness = 2500;
  uint32_t traceBranchPenalty = 136;
  uint32_t traceBackEdgePenalty = 300;
  uint32_t traceCallPenalty = 167;
  uint32_t traceLoopQuality = 2500;
  uint32_t traceCompiledQuality = 312;
  uint32_t traceHeaderQuality = 156;

  bool inlineCalls = true;
  uint32_t inlineBudget = 2500;
  uint32_t inlineMaxSize = 800;
  uint32_t inlineTinySize = 60;
  uint32_t inlineTinyBudget = 600;
  uint32_t inlineDepth = 6;
  uint32_t inlineRecursion = 2;
  uint32_t inlineTargets = 4;
  uint32_t inlineMaxSites = 1024;
  double inlineMinPayoff = 0.01;
  uint32_t inlineCallCost = 40;
  uint32_t inlineFrameCost = 10;
  uint32_t inlineExitCost = 200;
  uint32_t inlineTypeBonus = 3;
};

/// A field of RegionOptions as a command-line flag.
struct RegionFlag {
  /// Without the leading dashes.
  std::string_view name;
  std::string_view help;
  std::variant<bool RegionOptions::*, uint32_t RegionOptions::*, double RegionOptions::*> member;
};

/// One for each field of RegionOptions but `mode`, whose flag takes the names of kRegionModes.
std::span<const RegionFlag> regionFlags();

}  // namespace tierup

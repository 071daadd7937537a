// Region selection: from a profile and a request to a region. docs/regions.md gives the rules.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "regions/options.h"
#include "regions/profile.h"
#include "regions/region.h"

namespace tierup {

enum class InlineVerdict : uint8_t {
  Inlined,
  Disabled,
  NotSent,
  NoEntry,
  StackInUse,
  TooDeep,
  TooRecursive,
  TooManyTargets,
  TooManySites,
  TooLarge,
  NeverReturns,
  NoGain,
  TooRare,
  OverBudget,
};

/// What became of one `inline_call` or `inline_tail` of the region.
struct InlineDecision {
  uint32_t instance = 0;
  uint32_t block = 0;
  uint32_t op = 0;
  /// The client's id.
  uint32_t callee = 0;
  std::string calleeName;
  InlineVerdict verdict{};
  /// Calls, on the scale of the blocks' weights.
  double weight = 0;
  /// The callee's size, and the instructions saved on each call. 0 if refused before weighing.
  uint64_t size = 0;
  double gain = 0;
};

struct Selection {
  Region region;
  /// The client's id for each of the region's functions and symbols.
  std::vector<uint32_t> functions;
  std::vector<uint32_t> symbols;
  /// A name from kRegionModes, or "tracelet".
  std::string_view selector;
  /// Of all instances, in the unit of the budgets.
  uint64_t size = 0;
  /// Ascending by instance, block and op.
  std::vector<InlineDecision> decisions;
};

/// Throws std::runtime_error if there is nothing to compile at the offset.
Selection selectRegion(const Vm& vm, const Profile& profile, const Request& request,
                       const RegionOptions& options);

}  // namespace tierup

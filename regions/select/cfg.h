// A function's translations as a weighted graph: what the selectors walk.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "regions/options.h"
#include "regions/profile.h"

namespace tierup::selecting {

/// What stands in for a count of 0, so that weights can be divided and rare code still has an
/// order.
inline constexpr double kColdWeight = 0.01;

struct CfgArc {
  uint32_t target = 0;
  /// An index into Cfg::chains. Absent if the target has no translation.
  std::optional<uint32_t> chain;
  double weight = 0;
  bool isKnown = false;
};

/// A translation, or several that relaxation has merged.
struct Node {
  const Translation* translation = nullptr;
  std::vector<Precondition> guards;
  /// Their guards are wider than the translation's, so their postconditions no longer hold.
  std::vector<uint32_t> relaxedSlots;
  uint32_t chain = 0;
  double count = 0;
  /// One for each of the translation's `arcs`, and of its `callOps`.
  std::vector<CfgArc> arcs;
  std::vector<double> callCounts;

  [[nodiscard]] uint32_t offset() const { return translation->offset; }
  [[nodiscard]] double weight() const { return count > 0 ? count : kColdWeight; }
};

/// The nodes of one offset, in the order in which they are tried.
struct Chain {
  uint32_t offset = 0;
  uint32_t first = 0;
  uint32_t size = 0;
  double count = 0;
  /// Of the arcs from lower offsets, and of the rest, which close loops.
  double forwardWeight = 0;
  double backWeight = 0;
};

struct Cfg {
  const Function* function = nullptr;
  /// Without counts, every node has a count of 1.
  bool hasCounts = false;
  /// Both ascend by offset.
  std::vector<Node> nodes;
  std::vector<Chain> chains;

  [[nodiscard]] std::optional<uint32_t> chainAt(uint32_t offset) const;
  [[nodiscard]] std::span<const Node> members(const Chain& chain) const {
    return std::span(nodes).subspan(chain.first, chain.size);
  }
};

Cfg buildCfg(const Vm& vm, const Function& function, const RegionOptions& options);

/// Relaxes and merges the nodes of one offset, drops those that repeat another's guards, and puts
/// the rest in order: hottest first, but never after a node that accepts all that it does.
void arrangeChain(std::vector<Node>& nodes, TypeSet anyType, uint32_t relaxPercent);

/// Gives a weight to each arc that is not known.
void inferArcWeights(Cfg& cfg);

}  // namespace tierup::selecting

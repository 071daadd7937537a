// Follows, along every path, whether each root's box is made, and its count until it is.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "hir/analysis/order.h"
#include "hir/graph.h"
#include "hir/passes/boxes/roots.h"

namespace tierup::hir {

/// A root at one place.
struct BoxState {
  bool mayBeUnmade = false;
  bool mayBeMade = true;
  /// Its references if it is unmade. 0 for a shared box or a dead one: neither has a count or an
  /// identity to keep.
  uint32_t count = 0;
  /// Once it may have been made: its pointer, or kNoValue if that is still the root's own.
  ValueId pointer = kNoValue;

  bool operator==(const BoxState&) const = default;
};

/// By root. One that is absent is made, and has its own pointer.
using BoxStates = std::map<uint32_t, BoxState>;

BoxState stateOf(const BoxStates& states, uint32_t root);

class BoxFlow {
 public:
  /// Called where a box that may be unmade is made. Gives its pointer.
  using Maker = std::function<ValueId(uint32_t root, const BoxState&)>;

  /// Solves the problem. No edge to a merge may start at a branch.
  BoxFlow(const Graph& graph, const BlockOrder& order, const Roots& roots);

  static bool isMerge(const Graph& graph, BlockId block);

  /// What holds after a merge's phis, for the roots that are live there. It has no pointers.
  [[nodiscard]] const BoxStates& atMerge(BlockId block) const { return merges_[index(block)]; }
  /// Moves along the one edge to a block that is no merge.
  void enter(BoxStates& states, BlockId block) const;
  /// Moves past an instruction that is no phi.
  void pass(BoxStates& states, ValueId id, const Maker& maker) const;
  /// Makes the boxes that cannot stay unmade on an edge to a merge.
  void cross(BoxStates& states, BlockId from, BlockId to, const Maker& maker) const;

 private:
  /// A root that is live after a merge, and the one that an edge brings for it, or kNoRoot.
  struct Arrival {
    uint32_t root;
    uint32_t source;
  };

  bool walk(const BlockOrder& order, std::vector<BoxStates>& atEnd);
  bool meet(BoxStates states, BlockId from, BlockId to);
  [[nodiscard]] std::vector<Arrival> arrivals(const BoxStates& states, BlockId from,
                                              BlockId to) const;
  void makeUntaken(BoxStates& states, BlockId from, BlockId to, const Maker& maker) const;
  void count(BoxStates& states, ValueId view, int change) const;
  [[nodiscard]] bool isShared(const Instr& newBox) const;
  [[nodiscard]] bool isPhiOf(BlockId block, uint32_t root) const;

  const Graph& graph_;
  const Roots& roots_;
  std::vector<BoxStates> merges_;
};

}  // namespace tierup::hir

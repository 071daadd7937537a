// The nodes that a selector has admitted, and the types that flow between them. An arc leads only
// to the members of a chain whose guards can pass, which is how arcs are pruned. The work follows
// the size of the region, not that of the function.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "regions/select/context.h"

namespace tierup::selecting {

/// Members of one chain, a bit for each position.
using MemberSet = uint64_t;

/// Their indices in Cfg::nodes, in the chain's order.
std::vector<uint32_t> nodesOf(const Chain& chain, MemberSet members);

struct FlowStart {
  const Cfg* cfg = nullptr;
  uint32_t chain = 0;
  TypeFacts facts;
  bool isInlined = false;
  /// If false, every offset is entered with no type known.
  bool prunes = true;
  /// The frame's `hidden_count`.
  uint32_t hidden = 0;
};

class TypeFlow {
 public:
  struct Admitted {
    BodyScan scan;
    /// For each arc, the members that it can lead to, admitted or not.
    std::vector<MemberSet> passing;
    uint32_t scans = 0;
  };

  /// An arc can lead to a node to which it could not before.
  struct Reach {
    uint32_t node = 0;
    double probability = 0;
  };

  TypeFlow(Context& context, const FlowStart& start);

  [[nodiscard]] const Cfg& cfg() const { return cfg_; }
  [[nodiscard]] const Chain& entry() const { return entry_; }
  [[nodiscard]] MemberSet entryMembers() const { return entryMembers_; }
  [[nodiscard]] const std::map<uint32_t, Admitted>& admitted() const { return admitted_; }
  [[nodiscard]] bool isReached(uint32_t node) const { return facts_.contains(node); }
  /// Of the admitted nodes, and what it would be with one more.
  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] uint64_t sizeWith(uint32_t node) const;
  /// Of the members of the entry's chain that can pass.
  [[nodiscard]] uint64_t entrySize() const;

  /// False for an arc to no translation, and for one that closes a loop around the entry.
  [[nodiscard]] bool follows(const CfgArc& arc) const;

  /// The node must be reached, and not admitted yet.
  void admit(uint32_t node);
  void admitEntry();
  /// Scans admitted nodes again until their types stop growing. False if none needed it.
  bool settle();
  std::vector<Reach> takeReaches() { return std::exchange(reaches_, {}); }

 private:
  MemberSet enter(const Chain& chain, const TypeFacts& known);
  void flowInto(uint32_t node, TypeFacts facts);
  void scan(uint32_t node);

  Context& context_;
  const Cfg& cfg_;
  const Chain& entry_;
  bool isInlined_;
  bool prunes_;
  uint32_t hidden_;
  /// At the start of each reached node, after its guards.
  std::map<uint32_t, TypeFacts> facts_;
  std::map<uint32_t, Admitted> admitted_;
  std::set<uint32_t> stale_;
  std::vector<Reach> reaches_;
  uint64_t size_ = 0;
  MemberSet entryMembers_;
};

}  // namespace tierup::selecting

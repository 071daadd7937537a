#include "regions/select/plan.h"

#include <algorithm>
#include <bit>
#include <map>

namespace tierup::selecting {
namespace {

/// The part of a chain that is admitted.
struct KeptChain {
  MemberSet members = 0;
  uint32_t firstBlock = 0;
  /// Of the planned arcs from lower offsets.
  double forwardWeight = 0;

  [[nodiscard]] uint32_t blockOf(int member) const {
    const MemberSet before = (MemberSet{1} << static_cast<unsigned>(member)) - 1;
    return firstBlock + static_cast<uint32_t>(std::popcount(members & before));
  }
  [[nodiscard]] uint32_t blocks() const { return static_cast<uint32_t>(std::popcount(members)); }
};

class Planner {
 public:
  explicit Planner(const TypeFlow& flow) : flow_(flow), cfg_(flow.cfg()) {}

  Plan run(WeightUnit unit, bool truncated) {
    plan_ = {.cfg = &cfg_, .size = flow_.size(), .truncated = truncated};
    const auto& admitted = flow_.admitted();
    const auto entry = admitted.lower_bound(flow_.entry().first);
    const auto addBlock = [&](const auto& item) { add(item.first, item.second); };
    std::for_each(entry, admitted.end(), addBlock);
    std::for_each(admitted.begin(), entry, addBlock);

    const KeptChain& entryChain = kept_.at(plan_.blocks[0].node->chain);
    linkChain(0, lastOf(entryChain, flow_.entryMembers() & entryChain.members));
    for (size_t block = 0; block < plan_.blocks.size(); ++block) {
      connect(plan_.blocks[block], *passing_[block]);
    }
    weigh(unit);
    return std::move(plan_);
  }

 private:
  static uint32_t lastOf(const KeptChain& chain, MemberSet members) {
    return chain.blockOf(static_cast<int>(std::bit_width(members)) - 1);
  }

  void add(uint32_t index, const TypeFlow::Admitted& admitted) {
    const Node& node = cfg_.nodes[index];
    const KeptChain fresh{.firstBlock = static_cast<uint32_t>(plan_.blocks.size())};
    kept_.try_emplace(node.chain, fresh).first->second.members |=
        MemberSet{1} << (index - cfg_.chains[node.chain].first);
    plan_.blocks.push_back({.node = &node, .scan = admitted.scan});
    passing_.push_back(&admitted.passing);
  }

  /// A block falls to the next only if some way in can get that far.
  void linkChain(uint32_t first, uint32_t last) {
    for (uint32_t block = first; block < last; ++block) {
      plan_.blocks[block].nextInChain = block + 1;
    }
  }

  void connect(PlannedBlock& block, const std::vector<MemberSet>& passing) {
    for (size_t index = 0; index < passing.size(); ++index) {
      const CfgArc& arc = block.node->arcs[index];
      // Where no translation takes these types, a new profile is needed as if there were none.
      const bool wasTried = flow_.follows(arc) && block.scan.arcs[index].has_value();
      Successor successor{.offset = arc.target,
                          .isTranslated = wasTried ? passing[index] != 0 : arc.chain.has_value()};
      const auto chain = arc.chain ? kept_.find(*arc.chain) : kept_.end();
      const MemberSet members = chain == kept_.end() ? 0 : passing[index] & chain->second.members;
      if (members != 0) {
        const uint32_t first = chain->second.blockOf(std::countr_zero(members));
        linkChain(first, lastOf(chain->second, members));
        successor.block = first;
        successor.isTranslated = true;
      }
      block.successors.push_back(successor);
    }
  }

  static double weightOf(const Chain& chain) { return chain.count > 0 ? chain.count : kColdWeight; }

  /// Only loops go to lower offsets, so ascending order sees a chain after its forward arcs.
  void weigh(WeightUnit unit) {
    const Chain& entry = flow_.entry();
    const double runs = weightOf(entry);
    const double calls = std::max(runs - entry.backWeight, std::min(runs, 1.0));
    const double entryScale = unit == WeightUnit::PerCall ? 1 / calls : 1;
    plan_.entryWeight = runs * entryScale;
    double scale = entryScale;
    for (const auto& [index, kept] : kept_) {
      const Chain& chain = cfg_.chains[index];
      if (&chain == &entry) {
        scale = entryScale;
      } else if (kept.forwardWeight > 0) {
        scale = std::min(kept.forwardWeight / chain.forwardWeight, entryScale);
      }
      share(std::span(plan_.blocks).subspan(kept.firstBlock, kept.blocks()),
            weightOf(chain) * scale);
    }
  }

  void share(std::span<PlannedBlock> members, double weight) {
    double total = 0;
    for (const PlannedBlock& block : members) {
      total += block.node->weight();
    }
    const double scale = weight / total;
    for (PlannedBlock& block : members) {
      block.weight = block.node->weight() * scale;
      for (size_t index = 0; index < block.successors.size(); ++index) {
        const CfgArc& arc = block.node->arcs[index];
        Successor& successor = block.successors[index];
        successor.weight = block.scan.arcs[index] ? arc.weight * scale : 0;
        if (successor.block && arc.chain && arc.target > block.node->offset()) {
          kept_.at(*arc.chain).forwardWeight += successor.weight;
        }
      }
    }
  }

  const TypeFlow& flow_;
  const Cfg& cfg_;
  Plan plan_;
  /// By index into Cfg::chains.
  std::map<uint32_t, KeptChain> kept_;
  /// For each block.
  std::vector<const std::vector<MemberSet>*> passing_;
};

}  // namespace

Plan makePlan(const TypeFlow& flow, WeightUnit unit, bool truncated) {
  return Planner(flow).run(unit, truncated);
}

}  // namespace tierup::selecting

#include "regions/select/cfg.h"

#include <algorithm>
#include <utility>

namespace tierup::selecting {
namespace {

Node makeNode(const Translation& translation, bool hasCounts) {
  Node node{.translation = &translation,
            .guards = translation.preconditions,
            .count = hasCounts ? static_cast<double>(translation.count) : 1};
  const double evenShare = 1 / std::max(1.0, static_cast<double>(translation.arcs.size()));
  node.arcs.reserve(translation.arcs.size());
  for (const Arc& arc : translation.arcs) {
    node.arcs.push_back(
        {.target = arc.target,
         .weight = hasCounts ? static_cast<double>(arc.count.value_or(0)) : evenShare,
         .isKnown = !hasCounts || arc.count.has_value()});
  }
  node.callCounts.assign(translation.callOps.size(), node.count);
  for (size_t call = 0; hasCounts && call < translation.callCounts.size(); ++call) {
    node.callCounts[call] = static_cast<double>(translation.callCounts[call]);
  }
  return node;
}

void appendChain(Cfg& cfg, std::vector<Node>& members) {
  Chain chain{.offset = members[0].offset(),
              .first = static_cast<uint32_t>(cfg.nodes.size()),
              .size = static_cast<uint32_t>(members.size())};
  for (Node& node : members) {
    node.chain = static_cast<uint32_t>(cfg.chains.size());
    chain.count += node.count;
    cfg.nodes.push_back(std::move(node));
  }
  cfg.chains.push_back(chain);
}

void sumIncomingWeights(Cfg& cfg) {
  for (Node& node : cfg.nodes) {
    for (CfgArc& arc : node.arcs) {
      arc.weight = std::max(arc.weight, kColdWeight * std::min(node.weight(), 1.0));
      if (arc.chain) {
        Chain& chain = cfg.chains[*arc.chain];
        (arc.target > node.offset() ? chain.forwardWeight : chain.backWeight) += arc.weight;
      }
    }
  }
}

}  // namespace

std::optional<uint32_t> Cfg::chainAt(uint32_t offset) const {
  const auto found = std::ranges::lower_bound(chains, offset, {}, &Chain::offset);
  if (found == chains.end() || found->offset != offset) {
    return std::nullopt;
  }
  return static_cast<uint32_t>(found - chains.begin());
}

Cfg buildCfg(const Vm& vm, const Function& function, const RegionOptions& options) {
  Cfg cfg{.function = &function};
  std::vector<const Translation*> sorted;
  for (const Translation& translation : function.translations) {
    sorted.push_back(&translation);
    cfg.hasCounts = cfg.hasCounts || translation.count > 0;
  }
  std::ranges::sort(sorted, {},
                    [](const Translation* item) { return std::pair(item->offset, item); });

  cfg.nodes.reserve(sorted.size());
  std::vector<Node> members;
  for (size_t index = 0; index < sorted.size(); ++index) {
    members.push_back(makeNode(*sorted[index], cfg.hasCounts));
    if (index + 1 == sorted.size() || sorted[index + 1]->offset != sorted[index]->offset) {
      arrangeChain(members, vm.anyType(), options.relaxPercent);
      appendChain(cfg, members);
      members.clear();
    }
  }
  for (Node& node : cfg.nodes) {
    for (CfgArc& arc : node.arcs) {
      arc.chain = cfg.chainAt(arc.target);
    }
  }
  inferArcWeights(cfg);
  sumIncomingWeights(cfg);
  return cfg;
}

}  // namespace tierup::selecting

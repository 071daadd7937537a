// Growing a region from its entry: of the nodes that an admitted one can lead to, the hottest is
// next, while it fits.
#include <algorithm>
#include <utility>

#include "regions/select/selectors.h"

namespace tierup::selecting {
namespace {

class Grower {
 public:
  Grower(TypeFlow& flow, const Growth& growth) : flow_(flow), growth_(growth) {}

  Outcome run() {
    flow_.admitEntry();
    // Types that grow around a loop can make more nodes reachable. Settling after each admission
    // would scan the loop again every time, so it waits until the candidates get much colder.
    double recentHeat = 0;
    while (true) {
      collectCandidates();
      const double heat = candidates_.empty() ? 0 : -candidates_.begin()->first;
      if (candidates_.empty() || heat < recentHeat / 2) {
        recentHeat = 0;
        if (flow_.settle()) {
          continue;
        }
        if (candidates_.empty()) {
          return {.truncated = !fullChains_.empty()};
        }
      }
      recentHeat = std::max(recentHeat, heat);
      consider(candidates_.extract(candidates_.begin()).value().second);
    }
  }

 private:
  void collectCandidates() {
    for (const auto& [index, probability] : flow_.takeReaches()) {
      const Node& node = flow_.cfg().nodes[index];
      const bool isStop = growth_.stops != nullptr && node.offset() != flow_.entry().offset &&
                          growth_.stops->contains(node.offset());
      if (!isStop && node.count >= growth_.minCount && probability >= growth_.minProbability &&
          !flow_.admitted().contains(index)) {
        candidates_.emplace(growth_.hottestFirst ? -node.count : 0, index);
      }
    }
  }

  /// Once a member does not fit, its chain takes no more. They would turn the link that its types
  /// take into a failed guard.
  void consider(uint32_t node) {
    const uint32_t chain = flow_.cfg().nodes[node].chain;
    if (fullChains_.contains(chain) || flow_.sizeWith(node) > growth_.budget) {
      fullChains_.insert(chain);
    } else {
      flow_.admit(node);
    }
  }

  TypeFlow& flow_;
  const Growth& growth_;
  /// The negated count, and the node.
  std::set<std::pair<double, uint32_t>> candidates_;
  std::set<uint32_t> fullChains_;
};

}  // namespace

Outcome growRegion(TypeFlow& flow, const Growth& growth) { return Grower(flow, growth).run(); }

}  // namespace tierup::selecting

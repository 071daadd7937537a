// Arc weights from conservation of flow: the arcs out of a node add up to its count, and so do the
// arcs into an offset. A sum with one unknown arc gives that arc, which may settle another sum.
// Each arc is solved once, so this is linear. Counts are sampled and need not agree, so no arc gets
// more than its source has left.
#include <algorithm>
#include <deque>

#include "regions/select/cfg.h"

namespace tierup::selecting {
namespace {

struct Sum {
  /// The count, less the arcs that are known.
  double remaining = 0;
  /// False where control also comes or goes in another way: by a call or a return.
  bool isExact = false;
  uint32_t unknowns = 0;
  /// The exclusive or of their indices, which is the index once one is left.
  size_t unknownIndices = 0;

  [[nodiscard]] double left() const { return std::max(remaining, 0.0); }
};

struct Unknown {
  CfgArc* arc = nullptr;
  Sum* out = nullptr;
  Sum* in = nullptr;
};

class Solver {
 public:
  explicit Solver(Cfg& cfg) {
    outs_.reserve(cfg.nodes.size());
    for (const Chain& chain : cfg.chains) {
      ins_.push_back({chain.count, chain.offset != cfg.function->entry});
    }
    for (Node& node : cfg.nodes) {
      outs_.push_back({node.count, !node.translation->mayReturn});
      const auto isWarm = [&](const CfgArc& arc) {
        return arc.chain && cfg.chains[*arc.chain].count > 0;
      };
      const bool hasWarmWayOut =
          node.translation->mayReturn || std::ranges::any_of(node.arcs, isWarm);
      for (CfgArc& arc : node.arcs) {
        if (!arc.isKnown && !isWarm(arc) && hasWarmWayOut) {
          arc = {arc.target, arc.chain, 0, true};
        }
        addArc({&arc, &outs_.back(), arc.chain ? &ins_[*arc.chain] : &untranslated_});
      }
    }
  }

  void solve() {
    for (std::vector<Sum>* sums : {&outs_, &ins_}) {
      for (Sum& sum : *sums) {
        offer(sum);
      }
    }
    for (; !solvable_.empty(); solvable_.pop_front()) {
      const Sum& sum = *solvable_.front();
      if (sum.unknowns == 1) {
        const size_t index = sum.unknownIndices;
        settle(index, std::min(sum.left(), unknowns_[index].out->left()));
      }
    }
    for (const Unknown& unknown : unknowns_) {
      if (!unknown.arc->isKnown) {
        unknown.arc->weight = std::min(unknown.out->left(), unknown.in->left()) / 2;
      }
    }
  }

 private:
  void addArc(const Unknown& ends) {
    for (Sum* sum : {ends.out, ends.in}) {
      if (ends.arc->isKnown) {
        sum->remaining -= ends.arc->weight;
      } else {
        ++sum->unknowns;
        sum->unknownIndices ^= unknowns_.size();
      }
    }
    if (!ends.arc->isKnown) {
      unknowns_.push_back(ends);
    }
  }

  void offer(Sum& sum) {
    if (sum.isExact && sum.unknowns == 1) {
      solvable_.push_back(&sum);
    }
  }

  void settle(size_t index, double weight) {
    const Unknown& unknown = unknowns_[index];
    unknown.arc->weight = weight;
    unknown.arc->isKnown = true;
    for (Sum* sum : {unknown.out, unknown.in}) {
      sum->remaining -= weight;
      --sum->unknowns;
      sum->unknownIndices ^= index;
      offer(*sum);
    }
  }

  std::vector<Sum> outs_;
  std::vector<Sum> ins_;
  Sum untranslated_;
  std::vector<Unknown> unknowns_;
  std::deque<Sum*> solvable_;
};

}  // namespace

void inferArcWeights(Cfg& cfg) { Solver(cfg).solve(); }

}  // namespace tierup::selecting

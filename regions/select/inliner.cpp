// Inlining by cost and benefit.
//
// A callee is planned for the argument types at its site, and only whole: leaving an inlined frame
// costs far more than a call. Sites of the whole tree wait in one queue, by the instructions that
// they save for each unit of size. A callee is first weighed as if its own calls will be inlined
// too. When the queue is empty each is weighed again, innermost first, with the calls that remain.
#include "regions/select/inliner.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "regions/select/selectors.h"

namespace tierup::selecting {
namespace {

/// Where a frame of the tree is called from, and what follows from that.
struct Origin {
  uint32_t caller = 0;
  uint32_t site = 0;
  /// Calls from the region's own frame to this one.
  uint32_t depth = 0;
  /// Those that are not tail calls: the frames that a `call_vm` here must make real.
  uint32_t frames = 0;
  std::optional<size_t> exactResults;
};

std::vector<CallSite> sitesOf(const Profile& profile, const Plan& plan) {
  std::vector<CallSite> sites;
  for (uint32_t index = 0; index < plan.blocks.size(); ++index) {
    const PlannedBlock& block = plan.blocks[index];
    const std::vector<uint32_t>& ops = block.node->translation->callOps;
    for (const CallOffer& offer : block.scan.offers) {
      const auto call = static_cast<size_t>(std::ranges::lower_bound(ops, offer.op) - ops.begin());
      const double count = std::max(block.node->callCounts[call], kColdWeight);
      const bool wasSent = profile.find(offer.callee) != nullptr;
      sites.push_back({index, &offer, block.weight * count / block.node->weight(),
                       wasSent ? InlineVerdict::Inlined : InlineVerdict::NotSent, std::nullopt});
    }
  }
  return sites;
}

/// What a plan's blocks come to in one call, apart from its own calls.
struct CallProfile {
  FrameCosts costs;
  bool finishes = false;
};

CallProfile profileOf(const Plan& plan, std::optional<size_t> exactResults) {
  CallProfile call;
  for (const PlannedBlock& block : plan.blocks) {
    call.costs.vmCalls += block.weight * block.scan.costs.vmCalls;
    call.costs.exits += block.weight * block.scan.costs.exits;
    call.finishes = call.finishes || block.scan.handsOver;
    for (const auto& [results, odds] : block.scan.returns) {
      if (exactResults.value_or(results) == results) {
        call.finishes = true;
      } else {
        call.costs.exits += block.weight * odds;
      }
    }
    // An arc that the types prune has its weight from other callers, so it is not counted.
    for (size_t arc = 0; arc < block.successors.size(); ++arc) {
      call.costs.exits += block.node->arcs[arc].chain ? 0 : block.successors[arc].weight;
    }
  }
  return call;
}

class Inliner {
 public:
  Inliner(Context& context, uint32_t maxDepth)
      : context_(context),
        options_(context.options()),
        maxDepth_(std::min({maxDepth, options_.inlineDepth, context.vm().frames.maxInlined})) {}

  InlineTree run(Plan root) {
    addFrame(std::make_shared<const Plan>(std::move(root)), 1, {});
    weighSites(0);
    while (!queue_.empty()) {
      const uint32_t frame = queue_.extract(queue_.begin()).value().second;
      const InlineVerdict verdict = spend(frame);
      siteOf(frame).verdict = verdict;
      if (verdict == InlineVerdict::Inlined) {
        weighSites(frame);
      }
    }
    // A callee comes after its caller.
    for (auto frame = static_cast<uint32_t>(tree_.size() - 1); frame > 0; --frame) {
      if (siteOf(frame).verdict == InlineVerdict::Inlined && updateGain(frame) <= 0) {
        siteOf(frame).verdict = InlineVerdict::NoGain;
      }
    }
    return std::move(tree_);
  }

 private:
  CallSite& siteOf(uint32_t frame) {
    return tree_[origins_[frame].caller].sites[origins_[frame].site];
  }

  uint32_t addFrame(std::shared_ptr<const Plan> plan, double scale, const Origin& origin) {
    std::vector<CallSite> sites = sitesOf(context_.profile(), *plan);
    tree_.push_back({std::move(plan), scale, std::move(sites)});
    origins_.push_back(origin);
    vmCalls_.push_back(0);
    return static_cast<uint32_t>(tree_.size() - 1);
  }

  void weighSites(uint32_t caller) {
    for (uint32_t site = 0; site < tree_[caller].sites.size(); ++site) {
      const InlineVerdict verdict = weigh(caller, site);
      tree_[caller].sites[site].verdict = verdict;
    }
  }

  [[nodiscard]] uint32_t activations(uint32_t frame, const Function& function) const {
    uint32_t count = tree_[0].plan->cfg->function == &function ? 1 : 0;
    for (; frame != 0; frame = origins_[frame].caller) {
      count += tree_[frame].plan->cfg->function == &function ? 1 : 0;
    }
    return count;
  }

  /// Null if no translation takes these arguments.
  std::shared_ptr<const Plan> planCallee(const Function& function, TypeFacts arguments,
                                         bool isInlined, uint32_t hidden) {
    const Cfg& cfg = context_.cfgOf(function);
    const std::optional<uint32_t> chain = cfg.chainAt(function.entry);
    if (!chain) {
      return nullptr;
    }
    const PackedPoint& start = *function.pointAt(function.entry);
    arguments.forget(function.locals + start.stackDepth, UINT32_MAX);
    arguments.forgetDeadLocals(start, function.locals);
    const auto [entry, isNew] =
        plans_.try_emplace({function.id, isInlined, hidden, arguments.facts()});
    if (isNew) {
      TypeFlow flow(context_, {&cfg, *chain, arguments, isInlined, options_.pruneArcs, hidden});
      if (flow.entrySize() > options_.inlineMaxSize) {
        entry->second = std::make_shared<const Plan>(Plan{.truncated = true});
      } else if (flow.entryMembers() != 0) {
        const bool truncated = growRegion(flow, {.budget = options_.inlineMaxSize}).truncated;
        entry->second =
            std::make_shared<const Plan>(makePlan(flow, WeightUnit::PerCall, truncated));
      }
    }
    return entry->second;
  }

  /// Inlined means that the site has joined the queue.
  InlineVerdict weigh(uint32_t caller, uint32_t site) {
    const CallOffer& offer = *tree_[caller].sites[site].offer;
    const Origin outer = origins_[caller];
    const Function* function = context_.find(offer.callee);
    if (!options_.inlineCalls) {
      return InlineVerdict::Disabled;
    }
    if (function == nullptr) {
      return InlineVerdict::NotSent;
    }
    if (offer.coversOperandStack) {
      return InlineVerdict::StackInUse;
    }
    if (activations(caller, *function) > options_.inlineRecursion) {
      return InlineVerdict::TooRecursive;
    }
    if (outer.depth >= maxDepth_) {
      return InlineVerdict::TooDeep;
    }
    if (++weighed_ > options_.inlineMaxSites) {
      return InlineVerdict::TooManySites;
    }
    const Origin origin{caller, site, outer.depth + 1, outer.frames + (offer.isTail ? 0 : 1),
                        offer.isTail ? outer.exactResults : offer.exactResults};
    const auto plan = planCallee(*function, offer.arguments, origin.frames > 0, offer.hidden);
    if (plan == nullptr) {
      return InlineVerdict::NoEntry;
    }
    if (plan->truncated) {
      return InlineVerdict::TooLarge;
    }
    if (origin.frames > 0 && !profileOf(*plan, origin.exactResults).finishes) {
      return InlineVerdict::NeverReturns;
    }
    const double calls = tree_[caller].scale * tree_[caller].sites[site].weight;
    return enqueue(addFrame(plan, calls, origin));
  }

  InlineVerdict enqueue(uint32_t frame) {
    siteOf(frame).callee = frame;
    if (updateGain(frame) <= 0) {
      return InlineVerdict::NoGain;
    }
    const TreeFrame& callee = tree_[frame];
    const double callsPerEntry = callee.scale / tree_[0].plan->entryWeight;
    const double payoff = callsPerEntry * callee.gain / static_cast<double>(callee.plan->size);
    if (!isTiny(frame) && payoff < options_.inlineMinPayoff) {
      return InlineVerdict::TooRare;
    }
    queue_.emplace(-payoff, frame);
    return InlineVerdict::Inlined;
  }

  [[nodiscard]] bool isTiny(uint32_t frame) const {
    return tree_[frame].plan->size <= options_.inlineTinySize;
  }

  InlineVerdict spend(uint32_t frame) {
    uint32_t& targets = targets_[{origins_[frame].caller, siteOf(frame).offer->offset}];
    if (targets >= options_.inlineTargets) {
      return InlineVerdict::TooManyTargets;
    }
    const uint64_t size = tree_[frame].plan->size;
    const uint64_t extra = isTiny(frame) ? options_.inlineTinyBudget : 0;
    if (spent_ + size > options_.inlineBudget + extra) {
      return InlineVerdict::OverBudget;
    }
    spent_ += size;
    ++targets;
    return InlineVerdict::Inlined;
  }

  [[nodiscard]] double instructions(const FrameCosts& costs, uint32_t frames) const {
    return (costs.vmCalls * frames * options_.inlineFrameCost) +
           (frames > 0 ? costs.exits * options_.inlineExitCost : 0);
  }

  /// The calls that the callee inlines are no gain of its own: compiled alone, it would inline
  /// them too. But every `call_vm` below it has more frames to make real.
  double updateGain(uint32_t frame) {
    const Origin& origin = origins_[frame];
    TreeFrame& callee = tree_[frame];
    FrameCosts costs = profileOf(*callee.plan, origin.exactResults).costs;
    for (const CallSite& site : callee.sites) {
      if (site.verdict != InlineVerdict::Inlined) {
        costs.vmCalls += site.weight * site.offer->fallback.vmCalls;
        costs.exits += site.weight * site.offer->fallback.exits;
      } else if (site.callee) {
        costs.vmCalls += site.weight * vmCalls_[*site.callee];
      }
    }
    vmCalls_[frame] = costs.vmCalls;
    const CallOffer& offer = *siteOf(frame).offer;
    const auto knownTypes = static_cast<double>(
        std::ranges::count_if(offer.arguments.facts(), [&](const TypeFacts::Fact& fact) {
          return fact.first < callee.plan->cfg->function->locals &&
                 std::has_single_bit(fact.second);
        }));
    callee.gain = options_.inlineCallCost + (knownTypes * options_.inlineTypeBonus) +
                  instructions(offer.fallback, origins_[origin.caller].frames) -
                  instructions(costs, origin.frames);
    return callee.gain;
  }

  Context& context_;
  const RegionOptions& options_;
  uint32_t maxDepth_;

  InlineTree tree_;
  /// For each frame: its origin, and the `call_vm`s of one call with those of its inlined callees.
  std::vector<Origin> origins_;
  std::vector<double> vmCalls_;

  std::map<std::tuple<uint32_t, bool, uint32_t, std::vector<TypeFacts::Fact>>,
           std::shared_ptr<const Plan>>
      plans_;
  /// The negated payoff, and the frame.
  std::set<std::pair<double, uint32_t>> queue_;
  /// By frame and offset.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> targets_;
  uint64_t spent_ = 0;
  uint64_t weighed_ = 0;
};

}  // namespace

InlineTree inlineCalls(Context& context, Plan root, uint32_t maxDepth) {
  return Inliner(context, maxDepth).run(std::move(root));
}

}  // namespace tierup::selecting

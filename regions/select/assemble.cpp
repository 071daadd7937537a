// From plans to a Region. Every number follows from the order of the blocks and their ops, so
// neither the client's ids nor the order in which calls were accepted shows in the result.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "regions/select/inliner.h"

namespace tierup::selecting {
namespace {

/// Numbers the client's ids from 0, in order of first appearance.
class Numbering {
 public:
  uint32_t numberOf(uint32_t id) {
    const auto [entry, isNew] = numbers_.try_emplace(id, static_cast<uint32_t>(ids_.size()));
    if (isNew) {
      ids_.push_back(id);
    }
    return entry->second;
  }
  [[nodiscard]] const std::vector<uint32_t>& ids() const { return ids_; }

 private:
  std::unordered_map<uint32_t, uint32_t> numbers_;
  std::vector<uint32_t> ids_;
};

class Assembler {
 public:
  Assembler(Context& context, const InlineTree& tree) : context_(context), tree_(tree) {}

  Selection run() {
    for (uint32_t instance = 0; instance < frames_.size(); ++instance) {
      addInstance(tree_[frames_[instance]]);
      addCalls(instance);
    }
    Region& region = selection_.region;
    for (size_t number = 0; number < region.functions.size(); ++number) {
      const Function& function = *context_.find(functions_.ids()[number]);
      std::vector<uint32_t>& offsets = offsets_[number];
      std::ranges::sort(offsets);
      offsets.erase(std::ranges::unique(offsets).begin(), offsets.end());
      for (const uint32_t offset : offsets) {
        region.functions[number].points.push_back(function.pointAt(offset)->unpack());
      }
    }
    selection_.functions = functions_.ids();
    selection_.symbols = symbols_.ids();
    region.symbolCount = static_cast<uint32_t>(symbols_.ids().size());
    region.truncated = tree_[0].plan->truncated;
    return std::move(selection_);
  }

 private:
  uint32_t addFunction(const Function& function) {
    const uint32_t number = functions_.numberOf(function.id);
    if (number == offsets_.size()) {
      offsets_.emplace_back();
      selection_.region.functions.push_back({function.name,
                                             function.locals,
                                             function.frameSize,
                                             symbols_.numberOf(function.position),
                                             {}});
    }
    return number;
  }

  void renumber(Op& op, std::vector<uint32_t>& offsets) {
    const std::string_view letters = info(op.opcode).immediates;
    for (size_t position = 0; position < letters.size(); ++position) {
      int64_t& immediate = op.immediates[position];
      if (letters[position] == 's') {
        immediate = symbols_.numberOf(static_cast<uint32_t>(immediate));
      } else if (letters[position] == 'F') {
        immediate = 0;
      } else if (letters[position] == 'p') {
        offsets.push_back(static_cast<uint32_t>(immediate));
      }
    }
  }

  void addInstance(const TreeFrame& frame) {
    Instance instance{.function = addFunction(*frame.plan->cfg->function)};
    std::vector<uint32_t>& offsets = offsets_[instance.function];
    for (const PlannedBlock& planned : frame.plan->blocks) {
      RegionBlock block{.offset = planned.node->offset(),
                        .preconditions = planned.node->guards,
                        .nextInChain = planned.nextInChain,
                        .body = planned.node->translation->body.unpack(),
                        .successors = planned.successors,
                        .weight = planned.weight * frame.scale};
      offsets.push_back(block.offset);
      for (Op& op : block.body) {
        renumber(op, offsets);
      }
      for (Successor& successor : block.successors) {
        successor.weight *= frame.scale;
      }
      instance.blocks.push_back(std::move(block));
    }
    selection_.size += frame.plan->size;
    selection_.region.instances.push_back(std::move(instance));
  }

  void addCalls(uint32_t instance) {
    const TreeFrame& frame = tree_[frames_[instance]];
    for (const CallSite& site : frame.sites) {
      const Function* callee = context_.find(site.offer->callee);
      InlineDecision decision{.instance = instance,
                              .block = site.block,
                              .op = site.offer->op,
                              .callee = site.offer->callee,
                              .calleeName = callee == nullptr ? "" : callee->name,
                              .verdict = site.verdict,
                              .weight = site.weight * frame.scale};
      if (site.callee) {
        decision.size = tree_[*site.callee].plan->size;
        decision.gain = tree_[*site.callee].gain;
        if (site.verdict == InlineVerdict::Inlined) {
          selection_.region.instances[instance].blocks[site.block].calls.push_back(
              {site.offer->op, static_cast<uint32_t>(frames_.size())});
          frames_.push_back(*site.callee);
        }
      }
      selection_.decisions.push_back(std::move(decision));
    }
  }

  Context& context_;
  const InlineTree& tree_;
  Selection selection_;
  /// For each instance, its frame in the tree.
  std::vector<uint32_t> frames_{0};
  Numbering functions_;
  Numbering symbols_;
  /// For each function, those that its blocks start at or mention.
  std::vector<std::vector<uint32_t>> offsets_;
};

}  // namespace

Selection assemble(Context& context, const InlineTree& tree) {
  return Assembler(context, tree).run();
}

}  // namespace tierup::selecting

// All objects start as sunk. Rounds then judge each by the fates of the others, until none changes.
#include "hir/passes/sinking/plan.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/effects.h"

namespace tierup::hir {
namespace {

constexpr int kMaxRounds = 16;
/// How deeply sunk objects nest. Those on a cycle exceed any depth.
constexpr uint32_t kMaxNesting = 4;
constexpr size_t kMaxBirths = 16;
/// How far back from an escape a state is looked for, in instructions.
constexpr int kMaxLookBack = 256;
/// Births must together run less often than this share of the allocation's runs.
constexpr double kRareShare = 0.5;

class Planner {
 public:
  Planner(const Graph& graph, const Objects& objects, const Dominators& dominators,
          const Liveness& liveness)
      : graph_(graph),
        objects_(objects),
        dominators_(dominators),
        liveness_(liveness),
        frontiers_(dominanceFrontiers(graph, dominators)),
        ranks_(graph.instrs.size()),
        nesting_(objects.all.size()) {
    uint32_t rank = 0;
    for (const BlockId block : dominators.preorder()) {
      for (const ValueId id : graph[block].instrs) {
        ranks_[index(id)] = rank++;
        if (const ClassSet writes = effectsOf(graph, graph[id]).writes; writes != 0) {
          writers_.emplace_back(id, writes);
        }
      }
    }
    for (uint32_t object = 0; object < objects.all.size(); ++object) {
      fates_.push_back({.isSunk = objects.shapeOf(object).isValid && !objects.all[object].isKept});
    }
    findNesting();
  }

  std::vector<Fate> run() {
    for (int round = 0; round < kMaxRounds; ++round) {
      bool changed = false;
      for (uint32_t object = 0; object < fates_.size(); ++object) {
        if (fates_[object].isSunk) {
          Fate fate = judge(object);
          changed = changed || fate != fates_[object];
          fates_[object] = std::move(fate);
        }
      }
      if (!changed) {
        return std::move(fates_);
      }
    }
    return std::vector<Fate>(fates_.size());
  }

 private:
  void findNesting() {
    for (uint32_t round = 0; round <= kMaxNesting; ++round) {
      for (uint32_t object = 0; object < nesting_.size(); ++object) {
        for (const ObjectUse& use : objects_.all[object].uses) {
          if (use.kind == ObjectUse::Kind::Held) {
            nesting_[object] = std::max(nesting_[object], nesting_[use.container] + 1);
          }
        }
      }
    }
  }

  [[nodiscard]] bool dominates(ValueId first, ValueId second) const {
    return dominators_.dominates(graph_[first].block, graph_[second].block) &&
           ranks_[index(first)] <= ranks_[index(second)];
  }

  [[nodiscard]] bool isBornBy(const Fate& fate, ValueId place) const {
    return std::ranges::any_of(fate.births, [&](ValueId birth) { return dominates(birth, place); });
  }

  [[nodiscard]] bool isLiveIn(BlockId block, uint32_t object) const {
    return isNeededIn(block, object, objects_, fates_, liveness_);
  }

  [[nodiscard]] bool isSunkPhi(ValueId id) const {
    return objects_.objectOf(id) != kNoObject && fates_[objects_.objectOf(id)].isSunk;
  }

  [[nodiscard]] ValueId edgeEnd(ValueId phi, size_t position) const {
    return terminator(graph_, graph_[graph_[phi].block].predecessors[position]);
  }

  /// A sunk phi takes over each operand's identity, so nothing else may still refer to that.
  [[nodiscard]] bool canTakeOver(ValueId phi) const {
    const Instr& instr = graph_[phi];
    for (size_t i = 0; i < instr.operands.size(); ++i) {
      const uint32_t source = objects_.objectOf(instr.operands[i]);
      const auto takesItToo = [&](const ObjectUse& use) {
        return use.kind == ObjectUse::Kind::Phi && use.user != phi && use.position == i &&
               graph_[use.user].block == instr.block;
      };
      const Fate& fate = fates_[source];
      if (!fate.isSunk || isBornBy(fate, edgeEnd(phi, i)) || isLiveIn(instr.block, source) ||
          std::ranges::any_of(objects_.all[source].uses, takesItToo)) {
        return false;
      }
    }
    return true;
  }

  /// Whether the container keeps the object out of sight, in a field that needs no phi or load.
  [[nodiscard]] bool canHold(const ObjectUse& use, uint32_t object) const {
    const Fate& container = fates_[use.container];
    if (!container.isSunk || !container.births.empty() || nesting_[object] > kMaxNesting) {
      return false;
    }
    const uint32_t number = objects_.fieldOf(use.user);
    if (number == kNoField) {
      return true;  // A barrier, which goes with its container.
    }
    const Field& field = objects_.shapeOf(use.container).fields[number];
    return !field.isVariable && !field.isLoaded;
  }

  [[nodiscard]] bool isVisible(ValueId id, uint32_t object) const {
    const Instr& instr = graph_[id];
    if (const uint32_t subject = objects_.subjectOf(graph_, id); subject != kNoObject) {
      return subject != object && (!fates_[subject].isSunk || isBornBy(fates_[subject], id));
    }
    return changesCounts(instr) || (instr.opcode != Opcode::Known &&
                                    !info(instr.opcode).has(op_flags::ENDS | op_flags::EXITS) &&
                                    !effectsOf(graph_, instr).isRemovable);
  }

  /// An allocation can fail, so it needs a state. Gives the last place that has one, or kNoValue.
  [[nodiscard]] ValueId birthFor(ValueId escape, uint32_t object) const {
    if (isResumable(graph_, graph_[escape])) {
      return escape;
    }
    BlockId block = graph_[escape].block;
    size_t position = ranks_[index(escape)] - ranks_[index(graph_[block].instrs[0])];
    bool isRepeatable = true;
    for (int steps = 0; steps < kMaxLookBack; ++steps) {
      if (position == 0) {
        isRepeatable = isRepeatable && graph_[block].predecessors.size() == 1;
        block = dominators_.parent(block);
        if (block == kNoBlock) {
          break;
        }
        position = graph_[block].instrs.size();
      }
      const ValueId id = graph_[block].instrs[--position];
      if (hasReusableState(graph_, graph_[id])) {
        if (isRepeatable) {
          return escape;
        }
        return ranks_[index(id)] > ranks_[index(objects_.all[object].id)] ? id : kNoValue;
      }
      isRepeatable = isRepeatable && !isVisible(id, object);
    }
    return kNoValue;
  }

  [[nodiscard]] bool refersTo(ValueId id, uint32_t object) const {
    const auto isOrDescribes = [&](ValueId operand) {
      return objects_.objectOf(operand) == object ||
             (graph_[operand].opcode == Opcode::State && refersTo(operand, object));
    };
    return std::ranges::any_of(graph_[id].operands, isOrDescribes) ||
           (graph_[id].state != kNoValue && refersTo(graph_[id].state, object));
  }

  [[nodiscard]] bool isNeededAfter(ValueId id, uint32_t object, const Fate& fate) const {
    const BlockId block = graph_[id].block;
    const std::span<const ValueId> instrs = graph_[block].instrs;
    return dominates(objects_.all[object].id, id) &&
           (std::ranges::any_of(instrs.subspan(ranks_[index(id)] - ranks_[index(instrs[0])] + 1),
                                [&](ValueId later) { return refersTo(later, object); }) ||
            std::ranges::any_of(objects_.all[object].aliases,
                                [&](ValueId alias) { return liveness_.isLiveOut(block, alias); }) ||
            std::ranges::any_of(fate.holders, [&](uint32_t holder) {
              return isNeededAfter(id, holder, fates_[holder]);
            }));
  }

  /// An allocator may depend on memory that it only reads, so it must run before that changes.
  void addDeadlines(uint32_t object, const Fate& fate, std::vector<ValueId>& escapes) const {
    const Helper& allocator = *helperOf(graph_, graph_[objects_.shapeOf(object).allocation]);
    const ClassSet inputs = allocator.reads & ~allocator.writes;
    for (size_t n = 0; inputs != 0 && n < writers_.size(); ++n) {
      const auto& [writer, writes] = writers_[n];
      if ((writes & inputs) != 0 && isNeededAfter(writer, object, fate)) {
        escapes.push_back(writer);
      }
    }
  }

  [[nodiscard]] Fate judge(uint32_t object) const {
    const Object& subject = objects_.all[object];
    if (graph_[subject.id].opcode == Opcode::Phi && !canTakeOver(subject.id)) {
      return {};
    }
    Fate fate{.isSunk = true};
    std::vector<ValueId> escapes;
    for (const ObjectUse& use : subject.uses) {
      if (use.kind == ObjectUse::Kind::Held && canHold(use, object)) {
        fate.holders.push_back(use.container);
      } else if (use.kind != ObjectUse::Kind::Phi) {
        escapes.push_back(use.user);
      } else if (!isSunkPhi(use.user)) {
        escapes.push_back(edgeEnd(use.user, use.position));
      }
    }
    addDeadlines(object, fate, escapes);
    if (escapes.empty()) {
      return fate;
    }
    return fate.holders.empty() && placeBirths(object, escapes, fate) ? fate : Fate{};
  }

  bool placeBirths(uint32_t object, std::vector<ValueId>& escapes, Fate& fate) const {
    std::ranges::sort(escapes, {}, [&](ValueId id) { return ranks_[index(id)]; });
    for (const ValueId escape : escapes) {
      if (isBornBy(fate, escape)) {
        continue;
      }
      const ValueId birth = birthFor(escape, object);
      if (birth == kNoValue || fate.births.size() == kMaxBirths) {
        return false;
      }
      std::erase_if(fate.births, [&](ValueId other) { return dominates(birth, other); });
      fate.births.push_back(birth);
    }
    double weight = 0;
    for (const ValueId birth : fate.births) {
      const BlockId block = graph_[birth].block;
      weight += graph_[block].weight;
      if (std::ranges::any_of(frontiers_[index(block)],
                              [&](BlockId merge) { return isLiveIn(merge, object); })) {
        return false;
      }
    }
    return weight < objects_.shapeOf(object).weight * kRareShare;
  }

  const Graph& graph_;
  const Objects& objects_;
  const Dominators& dominators_;
  const Liveness& liveness_;
  std::vector<std::vector<BlockId>> frontiers_;
  /// Each instruction's place in the dominator tree's preorder.
  std::vector<uint32_t> ranks_;
  std::vector<uint32_t> nesting_;
  std::vector<std::pair<ValueId, ClassSet>> writers_;
  std::vector<Fate> fates_;
};

}  // namespace

bool isResumable(const Graph& graph, const Instr& instr) {
  // `link` is called between two of the VM's instructions.
  return hasReusableState(graph, instr) ||
         (instr.opcode == Opcode::CallVm && imm::helper(instr) == graph.vm->frames.link);
}

bool isNeededIn(BlockId block, uint32_t object, const Objects& objects,
                const std::vector<Fate>& fates, const Liveness& liveness) {
  return std::ranges::any_of(objects.all[object].aliases,
                             [&](ValueId alias) { return liveness.isLiveIn(block, alias); }) ||
         std::ranges::any_of(fates[object].holders, [&](uint32_t holder) {
           return isNeededIn(block, holder, objects, fates, liveness);
         });
}

std::vector<Fate> planSinking(const Graph& graph, const Objects& objects,
                              const Dominators& dominators, const Liveness& liveness) {
  return Planner(graph, objects, dominators, liveness).run();
}

}  // namespace tierup::hir

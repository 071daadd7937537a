#include "hir/passes/duplicate.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "hir/analysis/dominators.h"

namespace tierup::hir {
namespace {

/// Gives each use of a copied value the definition that reaches it. A use that the original still
/// dominates is right as it is. Phis go on the iterated dominance frontier, where a use asks.
class SsaRepair {
 public:
  SsaRepair(Graph& graph, const std::vector<BlockId>& blockCopies,
            const std::vector<ValueId>& valueCopies, std::vector<BlockId> homes)
      : graph_(graph),
        dominators_(graph),
        blockCopies_(blockCopies),
        valueCopies_(valueCopies),
        homes_(std::move(homes)),
        frontiers_(dominanceFrontiers(graph, dominators_)) {}

  void run() {
    for (const BlockId block : dominators_.order()) {
      for (const ValueId id : std::exchange(graph_[block].instrs, {})) {
        repairUses(id, block);
        graph_[block].instrs.push_back(id);
      }
    }
    // Filling in a phi may ask for more.
    for (size_t done = 0; done < newPhis_.size();) {
      const ValueId phi = newPhis_[done++];
      const BlockId block = graph_[phi].block;
      repairUses(phi, block);
      graph_[block].instrs.insert(graph_[block].instrs.begin(), phi);
    }
  }

 private:
  void repairUses(ValueId id, BlockId block) {
    const bool isPhi = graph_[id].opcode == Opcode::Phi;
    for (size_t i = 0; i < graph_[id].operands.size(); ++i) {
      const ValueId value =
          reaching(graph_[id].operands[i], isPhi ? graph_[block].predecessors[i] : block);
      graph_[id].operands[i] = value;
    }
    const ValueId state = graph_[id].state;
    if (state != kNoValue && !isRight(state, block)) {
      // There is no phi of states, so the state is made again from phis of its operands.
      const ValueId again = append(graph_, block, graph_[state]);
      repairUses(again, block);
      graph_[id].state = again;
    }
  }

  [[nodiscard]] bool isRight(ValueId id, BlockId place) const {
    return index(id) >= valueCopies_.size() || valueCopies_[index(id)] == kNoValue ||
           dominators_.dominates(homes_[index(id)], place);
  }

  /// The definition that reaches the end of a block that does not hold the original.
  ValueId reaching(ValueId id, BlockId place) {
    if (isRight(id, place)) {
      return id;
    }
    const BlockId home = homes_[index(id)];
    const BlockId copy = blockCopies_[index(home)];
    BlockId nearest = dominators_.dominates(copy, place) ? copy : kNoBlock;
    for (const BlockId merge : mergesOf(home)) {
      if (dominators_.dominates(merge, place) &&
          (nearest == kNoBlock || dominators_.depth(merge) > dominators_.depth(nearest))) {
        nearest = merge;
      }
    }
    if (nearest == copy) {
      return valueCopies_[index(id)];
    }
    const auto [entry, isNew] = phis_.try_emplace(uint64_t{index(id)} << 32U | index(nearest));
    if (isNew) {
      const std::vector<ValueId> operands(graph_[nearest].predecessors.size(), id);
      entry->second = create(graph_, nearest, makeInstr(graph_, Opcode::Phi, {}, operands));
      newPhis_.push_back(entry->second);
    }
    return entry->second;
  }

  /// The iterated dominance frontier of a block and its copy.
  const std::vector<BlockId>& mergesOf(BlockId home) {
    auto [entry, isNew] = merges_.try_emplace(home);
    std::vector<BlockId>& merges = entry->second;
    if (isNew) {
      foundFor_.resize(graph_.blocks.size(), kNoBlock);
      const auto addFrontier = [&](BlockId block) {
        for (const BlockId merge : frontiers_[index(block)]) {
          if (std::exchange(foundFor_[index(merge)], home) != home) {
            merges.push_back(merge);
          }
        }
      };
      addFrontier(home);
      addFrontier(blockCopies_[index(home)]);
      for (size_t done = 0; done < merges.size();) {
        addFrontier(merges[done++]);
      }
    }
    return merges;
  }

  Graph& graph_;
  Dominators dominators_;
  const std::vector<BlockId>& blockCopies_;
  const std::vector<ValueId>& valueCopies_;
  /// The block of each original, even if it has become unreachable.
  std::vector<BlockId> homes_;
  std::vector<std::vector<BlockId>> frontiers_;
  std::unordered_map<BlockId, std::vector<BlockId>> merges_;
  std::vector<BlockId> foundFor_;
  /// By original and block.
  std::unordered_map<uint64_t, ValueId> phis_;
  std::vector<ValueId> newPhis_;
};

}  // namespace

Duplicator::Duplicator(Graph& graph)
    : graph_(graph),
      blockCopies_(graph.blocks.size(), kNoBlock),
      valueCopies_(graph.instrs.size(), kNoValue) {}

bool Duplicator::canCopy(const Graph& graph, BlockId block) {
  return std::ranges::none_of(graph[block].instrs,
                              [&](ValueId id) { return graph[id].opcode == Opcode::Virtual; });
}

BlockId Duplicator::copy(std::span<const BlockId> blocks, std::span<const BlockId> entries,
                         double share) {
  ++group_;
  groups_.resize(blockCopies_.size());
  for (const BlockId block : blocks) {
    const BlockId copy = addBlock(graph_, graph_[block].weight * share);
    graph_[block].weight *= 1 - share;
    blockCopies_[index(block)] = copy;
    groups_[index(block)] = group_;
    for (const ValueId id : graph_[block].instrs) {
      valueCopies_[index(id)] = append(graph_, copy, graph_[id]);
    }
  }
  for (const BlockId block : blocks) {
    for (const ValueId id : graph_[blockCopies_[index(block)]].instrs) {
      if (graph_[id].opcode == Opcode::Phi) {
        graph_[id].operands.clear();
      }
      forEachUse(graph_[id], [&](ValueId& use) { use = inCopy(use); });
    }
  }
  const BlockId head = blockCopies_[index(blocks[0])];
  for (const BlockId from : entries) {
    redirectEdge(graph_, from, blocks[0], head, phiOperandsFrom(graph_, from, blocks[0]));
  }
  for (const BlockId block : blocks) {
    for (const BlockId to : graph_[block].successors) {
      std::vector<ValueId> operands = phiOperandsFrom(graph_, block, to);
      std::ranges::transform(operands, operands.begin(), [&](ValueId id) { return inCopy(id); });
      const bool staysInCopy = to != blocks[0] && isInGroup(to);
      addEdge(graph_, blockCopies_[index(block)], staysInCopy ? blockCopies_[index(to)] : to,
              operands);
    }
  }
  return head;
}

bool Duplicator::isInGroup(BlockId block) const {
  return index(block) < groups_.size() && groups_[index(block)] == group_;
}

ValueId Duplicator::inCopy(ValueId id) const {
  return isInGroup(graph_[id].block) ? valueCopies_[index(id)] : id;
}

void Duplicator::finish() {
  std::vector<BlockId> homes(valueCopies_.size());
  for (size_t i = 0; i < homes.size(); ++i) {
    homes[i] = graph_.instrs[i].block;
  }
  removeUnreachableBlocks(graph_);
  SsaRepair(graph_, blockCopies_, valueCopies_, std::move(homes)).run();
}

}  // namespace tierup::hir

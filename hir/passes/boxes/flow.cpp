// What holds at a merge only ever grows less precise, so the walks end. An edge that does not fit
// it, by its count or because a phi cannot take its operand over, makes that box.
#include "hir/passes/boxes/flow.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"

namespace tierup::hir {
namespace {

void make(BoxStates& states, uint32_t root, const BoxFlow::Maker& maker) {
  if (const BoxState state = stateOf(states, root); state.mayBeUnmade) {
    states[root] = {.pointer = maker ? maker(root, state) : kNoValue};
  }
}

/// An integer payload of such a phi cannot stand for them all.
bool mayHoldDouble(const Graph& graph, ValueId phi) {
  return (graph[phi].type & typesWithPayload(*graph.vm, Rep::Float)) != 0;
}

}  // namespace

BoxState stateOf(const BoxStates& states, uint32_t root) {
  const auto found = states.find(root);
  return found == states.end() ? BoxState() : found->second;
}

BoxFlow::BoxFlow(const Graph& graph, const BlockOrder& order, const Roots& roots)
    : graph_(graph), roots_(roots), merges_(graph.blocks.size()) {
  std::vector<BoxStates> atEnd(graph.blocks.size());
  for (const BlockId block : order) {
    for (const ValueId phi : phis(graph, block)) {
      if (roots.isRoot(phi) && roots.isLive(block, roots.rootOf(phi))) {
        merges_[index(block)][roots.rootOf(phi)] = {.mayBeMade = false};
      }
    }
  }
  while (walk(order, atEnd)) {
  }
}

bool BoxFlow::isMerge(const Graph& graph, BlockId block) {
  return graph[block].predecessors.size() > 1 || !phis(graph, block).empty();
}

/// Returns whether a back edge changed what holds at its merge.
bool BoxFlow::walk(const BlockOrder& order, std::vector<BoxStates>& atEnd) {
  bool changed = false;
  for (const BlockId block : order) {
    BoxStates states;
    std::vector<BlockId> entries = graph_[block].predecessors;
    if (isMerge(graph_, block)) {
      // The hottest edge sets the counts.
      std::ranges::stable_sort(entries, {}, [&](BlockId from) { return -graph_[from].weight; });
      std::erase_if(entries, [&](BlockId from) { return order.isBackEdge(from, block); });
      while (std::ranges::count_if(entries, [&](BlockId from) {
               return meet(atEnd[index(from)], from, block);
             }) != 0) {
      }
      states = atMerge(block);
    } else if (!entries.empty()) {
      states = atEnd[index(entries[0])];
      enter(states, block);
    }
    for (const ValueId id : std::span(graph_[block].instrs).subspan(phis(graph_, block).size())) {
      pass(states, id, {});
    }
    for (const BlockId next : graph_[block].successors) {
      changed = (order.isBackEdge(block, next) && meet(states, block, next)) || changed;
    }
    atEnd[index(block)] = std::move(states);
  }
  return changed;
}

bool BoxFlow::meet(BoxStates states, BlockId from, BlockId to) {
  cross(states, from, to, {});
  bool changed = false;
  for (const auto& [root, source] : arrivals(states, from, to)) {
    const BoxState arriving = stateOf(states, source);
    BoxState& merged =
        merges_[index(to)].try_emplace(root, BoxState{.mayBeMade = false}).first->second;
    const BoxState before = merged;
    merged.mayBeMade = merged.mayBeMade || arriving.mayBeMade;
    merged.mayBeUnmade = (merged.mayBeUnmade || arriving.mayBeUnmade) &&
                         !(merged.mayBeMade && roots_[root].isSoonNeeded);
    merged.count = merged.mayBeUnmade ? std::max(merged.count, arriving.count) : 0;
    changed = changed || merged != before;
  }
  return changed;
}

bool BoxFlow::isPhiOf(BlockId block, uint32_t root) const {
  const Instr& instr = graph_[roots_[root].id];
  return instr.opcode == Opcode::Phi && instr.block == block;
}

std::vector<BoxFlow::Arrival> BoxFlow::arrivals(const BoxStates& states, BlockId from,
                                                BlockId to) const {
  std::vector<Arrival> all;
  const size_t edge = predecessorIndex(graph_, from, to);
  for (const ValueId phi : phis(graph_, to)) {
    if (atMerge(to).contains(roots_.rootOf(phi))) {
      all.push_back({roots_.rootOf(phi), roots_.rootOf(graph_[phi].operands[edge])});
    }
  }
  for (const auto& [root, state] : states) {
    if (roots_.isLive(to, root) && !isPhiOf(to, root)) {
      all.push_back({root, root});
    }
  }
  return all;
}

/// A phi takes over its operand's identity and count, so nothing else may still refer to that.
void BoxFlow::makeUntaken(BoxStates& states, BlockId from, BlockId to, const Maker& maker) const {
  const std::vector<Arrival> all = arrivals(states, from, to);
  std::map<uint32_t, int> takers;
  for (const Arrival& arrival : all) {
    ++takers[arrival.source];
  }
  const size_t edge = predecessorIndex(graph_, from, to);
  for (const auto& [root, source] : all) {
    if (source == kNoRoot || !isPhiOf(to, root)) {
      continue;
    }
    const ValueId phi = roots_[root].id;
    const bool isAlone = takers[source] == 1 &&
                         (graph_[phi].rep == Rep::Int || roots_.owns(graph_[phi].operands[edge]));
    if (roots_[source].kind != roots_[root].kind || mayHoldDouble(graph_, phi) ||
        (!isAlone && stateOf(states, source).count != 0)) {
      make(states, source, maker);
    }
  }
}

void BoxFlow::cross(BoxStates& states, BlockId from, BlockId to, const Maker& maker) const {
  makeUntaken(states, from, to, maker);
  for (const auto& [root, source] : arrivals(states, from, to)) {
    const auto merged = atMerge(to).find(root);
    if (merged == atMerge(to).end()) {
      continue;
    }
    const uint32_t count = stateOf(states, source).count;
    const bool countsDiffer =
        count != 0 && merged->second.count != 0 && count != merged->second.count;
    if (countsDiffer || (merged->second.mayBeMade && roots_[root].isSoonNeeded)) {
      make(states, source, maker);
    }
  }
}

void BoxFlow::enter(BoxStates& states, BlockId block) const {
  std::erase_if(states, [&](const auto& entry) { return !roots_.isLive(block, entry.first); });
  const EdgeCondition edge = conditionOf(graph_, graph_[block].predecessors[0], block);
  if (edge.condition == kNoValue) {
    return;
  }
  // A phi that turns out to be uncounted has taken over no count, so what this path retains or
  // releases cannot set it at odds with the others.
  forEachImplied(graph_, edge.condition, edge.truth, [&](ValueId id, bool holds) {
    const Instr& test = graph_[id];
    if (test.opcode != Opcode::IsType || !roots_.owns(test.operands[0])) {
      return;
    }
    const bool testsCounted = (imm::types(test) & graph_.vm->referenceCounts->typeSet()) != 0;
    const auto found = states.find(roots_.rootOf(test.operands[0]));
    if (found != states.end() && testsCounted != holds) {
      found->second.count = 0;
    }
  });
}

bool BoxFlow::isShared(const Instr& newBox) const {
  const BoxKind& kind = graph_.vm->boxes()[imm::boxKind(newBox)];
  const std::optional<int64_t> number = literalOf(graph_, newBox.operands[0]);
  return kind.payload == Rep::Int && number && *number >= kind.sharedMin &&
         *number <= kind.sharedMax;
}

void BoxFlow::count(BoxStates& states, ValueId view, int change) const {
  const auto found = states.find(roots_.rootOf(view));
  if (found != states.end() && found->second.count != 0 && roots_.owns(view)) {
    found->second.count += change;
  }
}

void BoxFlow::pass(BoxStates& states, ValueId id, const Maker& maker) const {
  const Instr& instr = graph_[id];
  if (instr.opcode == Opcode::NewBox) {
    states[roots_.rootOf(id)] = {
        .mayBeUnmade = true, .mayBeMade = false, .count = isShared(instr) ? 0U : 1U};
  } else if (roots_.useBy(instr) == BoxUse::Count) {
    for (const ValueId operand : instr.operands) {
      count(states, operand, instr.opcode == Opcode::Retain ? 1 : -1);
    }
  } else {
    roots_.forEachEscape(instr, [&](uint32_t root) { make(states, root, maker); });
  }
}

}  // namespace tierup::hir

#include "hir/passes/boxes/roots.h"

#include <algorithm>
#include <queue>
#include <tuple>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"

namespace tierup::hir {
namespace {

/// A root is soon needed if one of its escapes runs at least this share of its own runs.
constexpr double kSoonShare = 0.75;

bool passesViewOn(const Instr& instr) {
  using enum Opcode;
  return instr.opcode == Phi || instr.opcode == Box || instr.opcode == Refine ||
         instr.opcode == GuardType || (instr.opcode == Unbox && instr.rep == Rep::Int);
}

}  // namespace

Roots::Roots(const Graph& graph, const BlockOrder& order)
    : graph_(graph), rootByValue_(graph.instrs.size(), kNoRoot), described_(graph.instrs.size()) {
  std::vector<ValueId> instrs;
  for (const BlockId block : order) {
    instrs.insert(instrs.end(), graph[block].instrs.begin(), graph[block].instrs.end());
  }
  findViews(instrs);
  findDescribed(instrs);
  findAsked(instrs);
  findSoonNeeded(instrs);
  findLive(order);
}

bool Roots::owns(ValueId view) const {
  return (graph_[view].type & graph_.vm->referenceCounts->typeSet()) != 0;
}

std::span<const uint32_t> Roots::describedBy(ValueId id) const {
  return index(id) < described_.size() ? described_[index(id)] : std::span<const uint32_t>();
}

BoxUse Roots::useBy(const Instr& instr) const {
  switch (instr.opcode) {
    using enum Opcode;
    case IsBox:
    case OpenBox:
      return BoxUse::Ask;
    case Retain:
    case Release:
    case Drop:
      return BoxUse::Count;
    case State:
    case Virtual:
    case Known:
    case IsType:
    case TagOf:
      return BoxUse::None;
    case Eq:
      return std::ranges::any_of(instr.operands,
                                 [&](ValueId operand) { return isNoNewBox(graph_, operand); })
                 ? BoxUse::None
                 : BoxUse::Escape;
    default:
      return passesViewOn(instr) ? BoxUse::None : BoxUse::Escape;
  }
}

/// A search for widest paths, so that a phi is first reached from the `new_box` that feeds it most.
void Roots::findViews(std::span<const ValueId> instrs) {
  struct Flow {
    double weight;
    ValueId to;
    /// The operand's position.
    uint32_t edge;
  };
  const auto isNarrower = [](const Flow& left, const Flow& right) {
    return std::tie(left.weight, right.to, right.edge) < std::tie(right.weight, left.to, left.edge);
  };
  std::priority_queue<Flow, std::vector<Flow>, decltype(isNarrower)> flows;
  std::vector<std::vector<Flow>> outflows(graph_.instrs.size());
  for (const ValueId id : instrs) {
    const Instr& instr = graph_[id];
    const Block& block = graph_[instr.block];
    if (instr.opcode == Opcode::NewBox) {
      flows.push({block.weight, id, 0});
    }
    for (uint32_t i = 0; passesViewOn(instr) && i < instr.operands.size(); ++i) {
      const double weight = instr.opcode == Opcode::Phi
                                ? edgeWeight(graph_, block.predecessors[i], instr.block)
                                : block.weight;
      outflows[index(instr.operands[i])].push_back({weight, id, i});
    }
  }
  while (!flows.empty()) {
    const auto [weight, id, edge] = flows.top();
    flows.pop();
    if (rootOf(id) != kNoRoot) {
      continue;
    }
    const Instr& instr = graph_[id];
    uint32_t root = rootOf(instr.operands[edge]);
    if (instr.opcode == Opcode::NewBox || instr.opcode == Opcode::Phi) {
      const uint32_t kind =
          instr.opcode == Opcode::NewBox ? imm::boxKind(instr) : roots_[root].kind;
      root = static_cast<uint32_t>(roots_.size());
      roots_.push_back({.id = id, .kind = kind});
    }
    rootByValue_[index(id)] = root;
    for (const Flow& onward : outflows[index(id)]) {
      flows.push({std::min(weight, onward.weight), onward.to, onward.edge});
    }
  }
}

void Roots::findDescribed(std::span<const ValueId> instrs) {
  for (const ValueId id : instrs) {
    const Instr& instr = graph_[id];
    if (instr.opcode != Opcode::State && instr.opcode != Opcode::Virtual &&
        (instr.opcode != Opcode::Box || rootOf(id) != kNoRoot)) {
      continue;
    }
    std::vector<uint32_t>& roots = described_[index(id)];
    for (const ValueId operand : instr.operands) {
      if (rootOf(operand) != kNoRoot) {
        roots.push_back(rootOf(operand));
      }
      std::ranges::copy(describedBy(operand), std::back_inserter(roots));
    }
    std::ranges::sort(roots);
    roots.erase(std::ranges::unique(roots).begin(), roots.end());
  }
}

bool Roots::asksOwnKind(const Instr& instr) const {
  return useBy(instr) == BoxUse::Ask && rootOf(instr.operands[0]) != kNoRoot &&
         roots_[rootOf(instr.operands[0])].kind == imm::boxKind(instr);
}

void Roots::findAsked(std::span<const ValueId> instrs) {
  std::vector<uint32_t> pending;
  const auto ask = [&](ValueId view, TypeSet types) {
    // The `unbox` nearest to the root says most about the root's own type.
    for (; !isRoot(view); view = graph_[view].operands[0]) {
      types = graph_[view].opcode == Opcode::Unbox ? graph_[graph_[view].operands[0]].type : types;
    }
    TypeSet& asked = roots_[rootOf(view)].askedTypes;
    if (!isSubset(types, asked)) {
      asked |= types;
      pending.push_back(rootOf(view));
    }
  };
  for (const ValueId id : instrs) {
    if (asksOwnKind(graph_[id])) {
      ask(graph_[id].operands[0], graph_.vm->anyType());
    }
  }
  while (!pending.empty()) {
    const Root root = roots_[pending.back()];
    pending.pop_back();
    for (const ValueId operand : graph_[root.id].operands) {
      if (rootOf(operand) != kNoRoot && roots_[rootOf(operand)].kind == root.kind) {
        ask(operand, root.askedTypes);
      }
    }
  }
}

void Roots::findSoonNeeded(std::span<const ValueId> instrs) {
  for (const ValueId id : instrs) {
    const double weight = graph_[graph_[id].block].weight;
    forEachEscape(graph_[id], [&](uint32_t number) {
      Root& root = roots_[number];
      const double defined = graph_[graph_[root.id].block].weight;
      root.isSoonNeeded = root.isSoonNeeded || weight > defined * kSoonShare;
    });
  }
}

void Roots::noteUses(const Instr& instr, BitSet& live) const {
  if (useBy(instr) != BoxUse::None && !asksOwnKind(instr)) {
    for (const ValueId operand : instr.operands) {
      if (rootOf(operand) != kNoRoot) {
        live.insert(rootOf(operand));
      }
    }
  }
  for (const uint32_t root : describedBy(instr.state)) {
    live.insert(root);
  }
}

/// Phis are passed on the edges, so that one which is not live keeps no operand live.
void Roots::findLive(const BlockOrder& order) {
  const auto transfer = [&](BlockId block, BitSet& live) {
    const std::vector<ValueId>& instrs = graph_[block].instrs;
    const size_t phiCount = phis(graph_, block).size();
    for (size_t i = instrs.size(); i-- > phiCount;) {
      if (isRoot(instrs[i])) {
        live.erase(rootOf(instrs[i]));
      }
      noteUses(graph_[instrs[i]], live);
    }
  };
  const auto transferEdge = [&](BlockId from, BlockId to, BitSet& live) {
    const size_t edge = predecessorIndex(graph_, from, to);
    std::vector<uint32_t> sources;
    for (const ValueId phi : phis(graph_, to)) {
      const uint32_t root = rootOf(phi);
      const uint32_t source = rootOf(graph_[phi].operands[edge]);
      if (source != kNoRoot && (live.contains(root) || roots_[source].kind != roots_[root].kind)) {
        sources.push_back(source);
      }
      if (root != kNoRoot) {
        live.erase(root);
      }
    }
    for (const uint32_t source : sources) {
      live.insert(source);
    }
  };
  live_ = solve(graph_, order,
                {.direction = Direction::Backward,
                 .bits = roots_.size(),
                 .transfer = transfer,
                 .transferEdge = transferEdge});
}

}  // namespace tierup::hir

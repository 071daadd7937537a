#include "hir/edit.h"

#include <algorithm>
#include <utility>

#include "hir/analysis/order.h"

namespace tierup::hir {
namespace {

Rep resultRep(const Graph& graph, const Instr& instr) {
  const OpInfo& row = info(instr.opcode);
  switch (row.result) {
    case 'i':
      return Rep::Int;
    case 'f':
      return Rep::Float;
    case 'b':
      return Rep::Bool;
    case 'v':
      return Rep::Value;
    case '-':
      return Rep::None;
    default:
      break;
  }
  for (size_t i = 0; i < row.immediates.size(); ++i) {
    const int64_t immediate = instr.immediates[i];
    switch (row.immediates[i]) {
      case 'r':
        return static_cast<Rep>(immediate);
      case 'w':
        return repOf(static_cast<Width>(immediate));
      case 'h':
        return graph.vm->helpers[static_cast<size_t>(immediate)].result;
      case 'o':
        return graph.vm->boxes()[static_cast<size_t>(immediate)].payload;
      default:
        break;
    }
  }
  return graph[instr.operands.back()].rep;
}

TypeSet resultType(const Graph& graph, const Instr& instr) {
  switch (instr.opcode) {
    case Opcode::Box:
    case Opcode::Singleton:
      return TypeSet{1} << imm::leaf(instr);
    case Opcode::Refine:
    case Opcode::GuardType:
      return graph[instr.operands[0]].type & imm::types(instr);
    case Opcode::Rebox:
    case Opcode::Select:
    case Opcode::Phi: {
      TypeSet type = 0;
      for (const ValueId operand : instr.operands) {
        type |= graph[operand].type;
      }
      return type;
    }
    default:
      return graph.vm->anyType();
  }
}

void attachPredecessor(Graph& graph, BlockId from, BlockId to,
                       std::span<const ValueId> phiOperands) {
  graph[to].predecessors.push_back(from);
  for (size_t i = 0; i < phiOperands.size(); ++i) {
    graph[graph[to].instrs[i]].operands.push_back(phiOperands[i]);
  }
}

void detachPredecessor(Graph& graph, BlockId from, BlockId to) {
  const auto position = static_cast<ptrdiff_t>(predecessorIndex(graph, from, to));
  graph[to].predecessors.erase(graph[to].predecessors.begin() + position);
  for (const ValueId phi : phis(graph, to)) {
    std::vector<ValueId>& operands = graph[phi].operands;
    if (position < std::ssize(operands)) {
      operands.erase(operands.begin() + position);
    }
  }
}

}  // namespace

std::span<const ValueId> phis(const Graph& graph, BlockId block) {
  const std::vector<ValueId>& instrs = graph[block].instrs;
  return {instrs.begin(), std::ranges::find_if(
                              instrs, [&](ValueId id) { return graph[id].opcode != Opcode::Phi; })};
}

bool hasOp(const Graph& graph, std::initializer_list<Opcode> opcodes) {
  return std::ranges::any_of(graph.instrs, [&](const Instr& instr) {
    return instr.block != kNoBlock && std::ranges::count(opcodes, instr.opcode) != 0;
  });
}

size_t predecessorIndex(const Graph& graph, BlockId from, BlockId to) {
  const std::vector<BlockId>& predecessors = graph[to].predecessors;
  return static_cast<size_t>(std::ranges::find(predecessors, from) - predecessors.begin());
}

void deriveResult(const Graph& graph, Instr& instr) {
  if (instr.opcode == Opcode::Phi && instr.operands.empty()) {
    return;
  }
  instr.rep = resultRep(graph, instr);
  instr.type = instr.rep == Rep::Value ? resultType(graph, instr) : 0;
}

Instr makeInstr(const Graph& graph, Opcode opcode, Immediates immediates,
                std::vector<ValueId> operands, ValueId state) {
  Instr instr{
      .opcode = opcode, .immediates = immediates, .operands = std::move(operands), .state = state};
  deriveResult(graph, instr);
  return instr;
}

ValueId create(Graph& graph, BlockId block, Instr instr) {
  instr.block = block;
  graph.instrs.push_back(std::move(instr));
  return static_cast<ValueId>(graph.instrs.size() - 1);
}

ValueId append(Graph& graph, BlockId block, Instr instr) {
  return graph[block].instrs.emplace_back(create(graph, block, std::move(instr)));
}

ValueId insertAt(Graph& graph, BlockId block, size_t position, Instr instr) {
  std::vector<ValueId>& instrs = graph[block].instrs;
  return *instrs.insert(instrs.begin() + static_cast<ptrdiff_t>(position),
                        create(graph, block, std::move(instr)));
}

ValueId insertBeforeEnd(Graph& graph, BlockId block, Instr instr) {
  return insertAt(graph, block, graph[block].instrs.size() - 1, std::move(instr));
}

ValueId addPhi(Graph& graph, BlockId block, Rep rep, TypeSet type, std::vector<ValueId> operands) {
  return insertAt(
      graph, block, phis(graph, block).size(),
      {.opcode = Opcode::Phi, .rep = rep, .type = type, .operands = std::move(operands)});
}

void overwrite(Graph& graph, ValueId id, Instr instr) {
  instr.block = graph[id].block;
  graph[id] = std::move(instr);
}

void remove(Graph& graph, ValueId id) { graph[id].block = kNoBlock; }

void dropRemoved(Graph& graph) {
  for (Block& block : graph.blocks) {
    std::erase_if(block.instrs, [&](ValueId id) { return isRemoved(graph, id); });
  }
}

void Replacements::add(ValueId from, ValueId to) {
  if (index(from) >= targets_.size()) {
    targets_.resize(size_t{index(from)} + 1, kNoValue);
  }
  targets_[index(from)] = to;
}

ValueId Replacements::resolve(ValueId id) {
  ValueId last = id;
  while (index(last) < targets_.size() && targets_[index(last)] != kNoValue) {
    last = targets_[index(last)];
  }
  while (id != last) {
    id = std::exchange(targets_[index(id)], last);
  }
  return last;
}

void Replacements::applyTo(Instr& instr) {
  forEachUse(instr, [&](ValueId& use) { use = resolve(use); });
}

void Replacements::apply(Graph& graph) {
  if (!empty()) {
    for (const Block& block : graph.blocks) {
      for (const ValueId id : block.instrs) {
        if (resolve(id) == id) {
          applyTo(graph[id]);
        } else {
          remove(graph, id);
        }
      }
    }
    targets_.clear();
  }
  dropRemoved(graph);
}

void replacePhi(Graph& graph, ValueId phi, ValueId value, Replacements& replacements) {
  const TypeSet type = graph[phi].type;
  if ((graph[value].type & ~type) == 0) {
    replacements.add(phi, value);
  } else {
    overwrite(graph, phi, makeInstr(graph, Opcode::Refine, {static_cast<int64_t>(type)}, {value}));
  }
}

BlockId addBlock(Graph& graph, double weight) {
  graph.blocks.push_back({.weight = weight});
  return static_cast<BlockId>(graph.blocks.size() - 1);
}

void addEdge(Graph& graph, BlockId from, BlockId to, std::span<const ValueId> phiOperands) {
  graph[from].successors.push_back(to);
  attachPredecessor(graph, from, to, phiOperands);
}

void removeEdge(Graph& graph, BlockId from, BlockId to) {
  std::erase(graph[from].successors, to);
  detachPredecessor(graph, from, to);
}

void redirectEdge(Graph& graph, BlockId from, BlockId oldTo, BlockId newTo,
                  std::span<const ValueId> phiOperands) {
  std::ranges::replace(graph[from].successors, oldTo, newTo);
  detachPredecessor(graph, from, oldTo);
  attachPredecessor(graph, from, newTo, phiOperands);
}

std::vector<ValueId> phiOperandsFrom(const Graph& graph, BlockId from, BlockId to) {
  const size_t position = predecessorIndex(graph, from, to);
  std::vector<ValueId> operands;
  for (const ValueId phi : phis(graph, to)) {
    operands.push_back(graph[phi].operands[position]);
  }
  return operands;
}

double edgeWeight(const Graph& graph, BlockId from, BlockId to) {
  const Block& block = graph[from];
  if (block.successors.size() < 2) {
    return block.weight;
  }
  const double taken =
      static_cast<double>(imm::odds(graph[terminator(graph, from)])) / kBranchScale;
  return block.weight * (to == block.successors[0] ? taken : 1 - taken);
}

BlockId splitEdge(Graph& graph, BlockId from, BlockId to) {
  const BlockId middle = addBlock(graph, edgeWeight(graph, from, to));
  append(graph, middle, makeInstr(graph, Opcode::Next));
  graph[middle].predecessors = {from};
  graph[middle].successors = {to};
  std::ranges::replace(graph[from].successors, to, middle);
  std::ranges::replace(graph[to].predecessors, from, middle);
  return middle;
}

BlockId splitBlock(Graph& graph, BlockId block, size_t position) {
  const BlockId tail = addBlock(graph, graph[block].weight);
  std::vector<ValueId>& instrs = graph[block].instrs;
  graph[tail].instrs.assign(instrs.begin() + static_cast<ptrdiff_t>(position), instrs.end());
  instrs.resize(position);
  for (const ValueId id : graph[tail].instrs) {
    if (!isRemoved(graph, id)) {
      graph[id].block = tail;
    }
  }
  graph[tail].successors = std::exchange(graph[block].successors, {});
  for (const BlockId successor : graph[tail].successors) {
    std::ranges::replace(graph[successor].predecessors, block, tail);
  }
  return tail;
}

void foldBranch(Graph& graph, BlockId block, BlockId kept) {
  const std::vector<BlockId>& successors = graph[block].successors;
  removeEdge(graph, block, successors[successors[0] == kept ? 1 : 0]);
  overwrite(graph, terminator(graph, block), makeInstr(graph, Opcode::Next));
}

void endBlockAt(Graph& graph, BlockId block, size_t position, Instr end) {
  while (!graph[block].successors.empty()) {
    removeEdge(graph, block, graph[block].successors.back());
  }
  std::vector<ValueId>& instrs = graph[block].instrs;
  for (size_t i = position; i < instrs.size(); ++i) {
    remove(graph, instrs[i]);
  }
  instrs.resize(position);
  append(graph, block, std::move(end));
}

bool removeUnreachableBlocks(Graph& graph) {
  const BlockOrder order(graph);
  bool changed = false;
  for (size_t i = 0; i < graph.blocks.size(); ++i) {
    const auto block = static_cast<BlockId>(i);
    if (order.reaches(block)) {
      continue;
    }
    for (const BlockId successor : graph[block].successors) {
      if (order.reaches(successor)) {
        detachPredecessor(graph, block, successor);
      }
    }
    for (const ValueId id : graph[block].instrs) {
      remove(graph, id);
      changed = true;
    }
    graph[block] = {};
  }
  return changed;
}

}  // namespace tierup::hir

#include "lir/tidy.h"

#include <algorithm>
#include <utility>

#include "hir/edit.h"

namespace tierup::lir {
namespace {

void orderBlocks(Function& function) {
  std::vector<bool> isSeen(function.blocks.size());
  std::vector<std::pair<uint32_t, uint32_t>> path{{0, 0}};
  function.order.clear();
  while (!path.empty()) {
    const auto [id, visited] = path.back();
    Block& block = function.blocks[id];
    if (visited == block.edgeCount) {
      block.predecessors.clear();
      function.order.push_back(id);
      path.pop_back();
      continue;
    }
    ++path.back().second;
    // The edge that is visited last comes first in the order.
    const bool prefersFirst =
        block.edgeCount == 2 && function[block.instrs.back()].number >= hir::kBranchScale / 2;
    if (const uint32_t next = block.edgeRoom[prefersFirst ? 1 - visited : visited].to;
        !isSeen[next]) {
      isSeen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(function.order);
  for (const uint32_t id : function.order) {
    for (const Edge& edge : function.blocks[id].edges()) {
      function.blocks[edge.to].predecessors.push_back(id);
    }
  }
}

bool isNeeded(const Instr& instr) {
  return instr.uses > 0 || instr.mayWrite() || instr.op >= Op::Checked;
}

void countUses(Function& function) {
  std::vector<Value> work;
  for (Instr& instr : function.instrs) {
    instr.uses = 0;
  }
  for (const uint32_t id : function.order) {
    std::ranges::copy_if(function.blocks[id].instrs, std::back_inserter(work),
                         [&](Value value) { return isNeeded(function[value]); });
  }
  const auto use = [&](Value value) {
    if (!isNeeded(function[value])) {
      work.push_back(value);
    }
    ++function[value].uses;
  };
  while (!work.empty()) {
    const Instr& instr = function[work.back()];
    work.pop_back();
    std::ranges::for_each(function.operandsOf(instr), use);
    std::ranges::for_each(function.exitValuesOf(instr), use);
    if (instr.op == Op::Phi) {
      for (const uint32_t from : function.blocks[instr.block].predecessors) {
        use(function.blocks[from].edgeTo(instr.block).arguments[instr.number]);
      }
    }
  }
}

void removeUnused(Function& function) {
  const auto isUnused = [&](Value value) { return !isNeeded(function[value]); };
  for (const uint32_t id : function.order) {
    std::erase_if(function.blocks[id].instrs, isUnused);
    for (Edge& edge : function.blocks[id].edges()) {
      size_t kept = 0;
      for (const Value phi : function.blocks[edge.to].phis) {
        if (!isUnused(phi)) {
          edge.arguments[kept++] = edge.arguments[function[phi].number];
        }
      }
      edge.arguments.resize(kept);
    }
  }
  for (const uint32_t id : std::span(function.order).subspan(1)) {
    std::vector<Value>& phis = function.blocks[id].phis;
    std::erase_if(phis, isUnused);
    for (size_t i = 0; i < phis.size(); ++i) {
      function[phis[i]].number = static_cast<int64_t>(i);
    }
  }
}

/// Whether a block starts with a test of its only phi, which nothing else uses, with a constant.
bool testsOnlyPhi(const Function& function, const Block& block) {
  const Instr& instr = function[block.instrs[0]];
  if (block.phis.size() != 1 || (instr.op != Op::Guard && instr.op != Op::Branch) ||
      isOnFloats(instr.condition)) {
    return false;
  }
  const std::span<const Value> operands = function.operandsOf(instr);
  return operands[0] == block.phis[0] && function[operands[0]].uses == 1 &&
         function[operands[1]].op == Op::Constant;
}

/// Gives each such guard a block of its own, so that edges can pass it.
void isolateGuards(Function& function) {
  for (const uint32_t id : function.order) {
    if (!testsOnlyPhi(function, function.blocks[id]) || function.blocks[id].instrs.size() == 1) {
      continue;
    }
    const auto restId = static_cast<uint32_t>(function.blocks.size());
    Block& rest = function.blocks.emplace_back();
    Block& block = function.blocks[id];
    rest.instrs.assign(block.instrs.begin() + 1, block.instrs.end());
    rest.edgeRoom = std::exchange(block.edgeRoom, {Edge{restId}});
    rest.edgeCount = std::exchange(block.edgeCount, 1);
    for (const Value moved : rest.instrs) {
      function[moved].block = restId;
    }
    block.instrs = {block.instrs[0], Value{static_cast<uint32_t>(function.instrs.size())}};
    function.instrs.push_back({.op = Op::Jump, .block = id});
  }
}

/// The edge by which control leaves an edge's target having done nothing there, if that is sure.
const Edge* onwardFrom(const Function& function, const Edge& edge) {
  const Block& block = function.blocks[edge.to];
  const Instr& first = function[block.instrs[0]];
  if (block.phis.empty() && first.op == Op::Jump) {
    return block.edgeRoom.data();
  }
  if (!testsOnlyPhi(function, block) || function[edge.arguments[0]].op != Op::Constant) {
    return nullptr;
  }
  const bool passes = holds(first.condition, function[edge.arguments[0]].number,
                            function[function.operandsOf(first)[1]].number);
  if (first.op == Op::Branch) {
    return &block.edgeRoom[passes ? 0 : 1];
  }
  return passes && function[block.instrs[1]].op == Op::Jump ? block.edgeRoom.data() : nullptr;
}

/// From the last block to the first, so that a chain is passed in few steps.
void threadEdges(Function& function) {
  constexpr int kMostSteps = 4;
  for (size_t i = function.order.size(); i-- > 0;) {
    const std::span<Edge> edges = function.blocks[function.order[i]].edges();
    for (Edge& edge : edges) {
      for (int step = 0; step < kMostSteps; ++step) {
        const Edge* onward = onwardFrom(function, edge);
        if (onward == nullptr || std::ranges::find(edges, onward->to, &Edge::to) != edges.end()) {
          break;
        }
        edge = {onward->to, edge.isRare, onward->arguments};
        for (const Value argument : edge.arguments) {
          ++function[argument].uses;
        }
      }
    }
  }
}

void markColdBlocks(Function& function) {
  std::vector<bool> isWarm(function.blocks.size());
  isWarm[0] = true;
  for (const uint32_t id : function.order) {
    Block& block = function.blocks[id];
    block.isCold = !isWarm[id];
    for (const Edge& edge : block.edges()) {
      isWarm[edge.to] = isWarm[edge.to] || !(block.isCold || edge.isRare);
    }
  }
}

}  // namespace

void tidy(Function& function) {
  orderBlocks(function);
  countUses(function);
  removeUnused(function);
  isolateGuards(function);
  threadEdges(function);
  orderBlocks(function);
  markColdBlocks(function);
}

}  // namespace tierup::lir

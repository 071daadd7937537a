#include "hir/analysis/liveness.h"

#include <algorithm>
#include <cstddef>

#include "hir/edit.h"

namespace tierup::hir {
namespace {

constexpr uint32_t kLocal = UINT32_MAX;

bool describes(const Instr& instr) {
  return instr.opcode == Opcode::State || instr.opcode == Opcode::Virtual;
}

/// Visits an instruction's uses, and those of the states and virtuals among them.
template <typename Visit>
void forEachDeepUse(const Graph& graph, ValueId user, const Visit& visit) {
  std::vector<ValueId> described;
  const auto reach = [&](ValueId use) {
    visit(use);
    if (describes(graph[use]) && std::ranges::find(described, use) == described.end()) {
      described.push_back(use);
    }
  };
  forEachUse(graph[user], reach);
  for (size_t done = 0; done < described.size();) {
    forEachUse(graph[described[done++]], reach);
  }
}

}  // namespace

Liveness::Liveness(const Graph& graph, const BlockOrder& order)
    : graph_(graph), bits_(graph.instrs.size(), kLocal) {
  const auto transfer = [&](BlockId block, BitSet& live) {
    const std::vector<ValueId>& instrs = graph[block].instrs;
    for (size_t i = instrs.size(); i-- > 0;) {
      if (bits_[index(instrs[i])] != kLocal) {
        live.erase(bits_[index(instrs[i])]);
      }
      if (graph[instrs[i]].opcode != Opcode::Phi) {
        forEachDeepUse(graph, instrs[i], [&](ValueId use) {
          if (bits_[index(use)] != kLocal) {
            live.insert(bits_[index(use)]);
          }
        });
      }
    }
  };
  const auto transferEdge = [&](BlockId from, BlockId to, BitSet& live) {
    for (const ValueId operand : phiOperandsFrom(graph, from, to)) {
      live.insert(bits_[index(operand)]);
    }
  };
  live_ = solve(graph, order,
                {.direction = Direction::Backward,
                 .bits = numberValues(order),
                 .transfer = transfer,
                 .transferEdge = transferEdge});
}

size_t Liveness::numberValues(const BlockOrder& order) {
  uint32_t count = 0;
  for (const BlockId block : order) {
    for (const ValueId id : graph_[block].instrs) {
      const bool isPhi = graph_[id].opcode == Opcode::Phi;
      forEachDeepUse(graph_, id, [&](ValueId use) {
        if ((isPhi || graph_[use].block != block) && bits_[index(use)] == kLocal) {
          bits_[index(use)] = count++;
        }
      });
    }
  }
  return count;
}

bool Liveness::isIn(const BitSet& set, ValueId id) const {
  return bits_[index(id)] != kLocal && set.contains(bits_[index(id)]);
}

bool Liveness::isLiveIn(BlockId block, ValueId id) const {
  return isIn(live_.atStart[index(block)], id);
}

bool Liveness::isLiveOut(BlockId block, ValueId id) const {
  return isIn(live_.atEnd[index(block)], id);
}

}  // namespace tierup::hir

// Each round walks the dominator tree once. Only the phis of headers, the blocks that some edge
// enters after the walk has passed them, carry assumptions from round to round. Those only widen,
// and after a fixed number of rounds they assume nothing, so the time is linear in the graph.
#include "hir/analysis/abstract_interpreter.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "hir/analysis/dominators.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"

namespace tierup::hir {
namespace {

/// After this many rounds, only types are guessed; after the second number, nothing.
constexpr int kRangeRounds = 3;
constexpr int kTypeRounds = 10;

using Visitor = std::function<void(ValueId, const FactScope&)>;

int64_t widenedLow(int64_t low) { return low >= 0 ? 0 : kMinInt; }

class Interpreter {
 public:
  explicit Interpreter(const Graph& graph)
      : graph_(graph), dominators_(graph), scope_(graph), blocks_(graph.blocks.size()) {
    std::vector<bool> isPassed(graph.blocks.size());
    for (const BlockId block : dominators_.preorder()) {
      isPassed[index(block)] = true;
      blocks_[index(block)].firstPhi = phis_.size();
      phis_.resize(phis_.size() + phis(graph, block).size());
      for (const BlockId to : graph[block].successors) {
        if (isPassed[index(to)]) {
          blocks_[index(to)].isHeader = true;
          changed_ = true;
        }
      }
    }
  }

  void run(const Visitor& visit) {
    for (; changed_; ++round_) {
      changed_ = false;
      walk({});
    }
    // What came in under assumptions that held is right too, and wins back some of the widening.
    for (PhiFacts& phi : phis_) {
      phi.assumed = phi.incoming;
    }
    isFinal_ = true;
    walk(visit);
  }

 private:
  struct BlockFacts {
    size_t firstPhi = 0;
    bool isHeader = false;
    /// In this round.
    bool isReached = false;
    bool isPassed = false;
    /// In any round, by an edge from a block later in the walk.
    bool isReachedLate = false;
  };
  struct PhiFacts {
    /// The join of the operands seen in this round.
    Fact incoming = Fact::impossible();
    /// For a header.
    Fact assumed = Fact::impossible();
  };

  void walk(const Visitor& visit) {
    for (BlockFacts& block : blocks_) {
      block.isReachedLate = block.isReachedLate || (block.isHeader && round_ >= kTypeRounds);
      block.isReached = block.isReachedLate;
      block.isPassed = false;
    }
    for (PhiFacts& phi : phis_) {
      phi.incoming = Fact::impossible();
    }
    blocks_[index(kEntryBlock)].isReached = true;
    std::vector<FactScope::Mark> ancestors;
    for (const BlockId block : dominators_.preorder()) {
      ancestors.resize(dominators_.depth(block));
      scope_.rewind(ancestors.empty() ? FactScope::Mark{} : ancestors.back());
      blocks_[index(block)].isPassed = true;
      if (blocks_[index(block)].isReached) {
        enter(block);
        if (runInstrs(block, visit)) {
          leave(block);
        }
      }
      ancestors.push_back(scope_.mark());
    }
  }

  void enter(BlockId block) {
    const BlockFacts& facts = blocks_[index(block)];
    size_t next = facts.firstPhi;
    for (const ValueId id : phis(graph_, block)) {
      PhiFacts& phi = phis_[next++];
      if (facts.isHeader && !isFinal_) {
        widen(id, phi.assumed, phi.incoming);
      }
      const Fact declared = staticFact(graph_[id]);
      const Fact fact = meet(facts.isHeader ? phi.assumed : phi.incoming, declared);
      scope_.define(id, fact.isImpossible() ? declared : fact);
    }
    if (graph_[block].predecessors.size() == 1) {
      assumeEdge(graph_[block].predecessors[0], block);
    }
  }

  /// Returns whether control gets to the block's end.
  bool runInstrs(BlockId block, const Visitor& visit) {
    for (const ValueId id : graph_[block].instrs) {
      const Instr& instr = graph_[id];
      if (instr.opcode == Opcode::State) {
        continue;
      }
      if (instr.opcode != Opcode::Phi && instr.rep != Rep::None && instr.rep != Rep::Float) {
        scope_.define(id, instr.operands.empty() ? staticFact(instr) : scope_.compute(id));
      }
      if (visit) {
        visit(id, scope_);
      }
      if (instr.opcode == Opcode::Guard) {
        if (scope_.decide(instr.operands[0]) == false) {
          return false;
        }
        scope_.assume(instr.operands[0], true);
      } else if (instr.opcode == Opcode::GuardType || instr.opcode == Opcode::Refine) {
        const Fact fact = scope_.of(id);
        if (fact.isImpossible()) {
          return false;
        }
        scope_.narrow(id, fact);
      }
    }
    return true;
  }

  void assumeEdge(BlockId from, BlockId to) {
    if (const EdgeCondition edge = conditionOf(graph_, from, to); edge.condition != kNoValue) {
      scope_.assume(edge.condition, edge.truth);
    }
  }

  void leave(BlockId block) {
    const Instr& end = graph_[terminator(graph_, block)];
    const std::vector<BlockId>& successors = graph_[block].successors;
    const auto known = end.opcode == Opcode::Branch ? scope_.decide(end.operands[0]) : std::nullopt;
    for (size_t i = 0; i < successors.size(); ++i) {
      if (known != (i != 0)) {
        takeEdge(block, successors[i]);
      }
    }
  }

  void takeEdge(BlockId from, BlockId to) {
    BlockFacts& target = blocks_[index(to)];
    if (target.isPassed && !target.isReached) {
      target.isReachedLate = true;
      changed_ = true;
    }
    target.isReached = true;
    const std::span<const ValueId> targetPhis = phis(graph_, to);
    if (targetPhis.empty()) {
      return;
    }
    const FactScope::Mark mark = scope_.mark();
    assumeEdge(from, to);
    const size_t position = predecessorIndex(graph_, from, to);
    size_t next = target.firstPhi;
    for (const ValueId id : targetPhis) {
      PhiFacts& phi = phis_[next++];
      const Fact fact = scope_.of(graph_[id].operands[position]);
      phi.incoming = join(phi.incoming, fact);
      if (target.isPassed && !isFinal_) {
        changed_ = widen(id, phi.assumed, fact) || changed_;
      }
    }
    scope_.rewind(mark);
  }

  /// Makes a header phi's assumption cover a fact. Returns whether it had to change.
  bool widen(ValueId phi, Fact& assumed, const Fact& fact) const {
    const Instr& instr = graph_[phi];
    const Fact declared = staticFact(instr);
    Fact wider = join(assumed, meet(fact, declared));
    if (round_ >= (instr.rep == Rep::Value ? kTypeRounds : kRangeRounds) &&
        (wider != assumed || round_ >= kTypeRounds)) {
      wider = declared;
    } else if (wider.isImpossible()) {
      return false;
    } else if (assumed.isImpossible()) {
      // A counter will leave its first value, and the code after its loop should not wait a round.
      for (const ValueId operand : instr.operands) {
        if (const OffsetValue step = splitOffset(graph_, operand); step.base == phi) {
          wider.low = step.offset < 0 ? widenedLow(wider.low) : wider.low;
          wider.high = step.offset > 0 ? kMaxInt : wider.high;
        }
      }
    } else {
      wider.low = wider.low < assumed.low ? widenedLow(wider.low) : wider.low;
      wider.high = wider.high > assumed.high ? declared.high : wider.high;
    }
    return std::exchange(assumed, wider) != wider;
  }

  const Graph& graph_;
  Dominators dominators_;
  FactScope scope_;
  std::vector<BlockFacts> blocks_;
  std::vector<PhiFacts> phis_;
  int round_ = 0;
  bool changed_ = false;
  bool isFinal_ = false;
};

}  // namespace

void interpretAbstractly(const Graph& graph, const Visitor& visit) {
  Interpreter(graph).run(visit);
}

}  // namespace tierup::hir

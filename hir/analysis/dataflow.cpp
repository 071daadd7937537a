#include "hir/analysis/dataflow.h"

#include <algorithm>
#include <utility>

namespace tierup::hir {
namespace {

class Solver {
 public:
  Solver(const Graph& graph, const BlockOrder& order, const DataflowProblem& problem)
      : graph_(graph),
        order_(order),
        problem_(problem),
        isForward_(problem.direction == Direction::Forward),
        inputs_(graph.blocks.size()),
        outputs_(graph.blocks.size()),
        isStale_(graph.blocks.size(), true) {}

  DataflowSolution run() {
    std::vector<BlockId> blocks = order_.blocks();
    if (!isForward_) {
      std::ranges::reverse(blocks);
    }
    for (const BlockId block : blocks) {
      outputs_[index(block)] = BitSet(problem_.bits);
    }
    for (bool changed = true; changed;) {
      changed = false;
      for (const BlockId block : blocks) {
        changed = (isStale_[index(block)] && update(block)) || changed;
      }
    }
    if (!isForward_) {
      std::swap(inputs_, outputs_);
    }
    return {.atStart = std::move(inputs_), .atEnd = std::move(outputs_)};
  }

 private:
  bool update(BlockId block) {
    isStale_[index(block)] = false;
    meetInput(block);
    scratch_ = inputs_[index(block)];
    problem_.transfer(block, scratch_);
    if (scratch_ == outputs_[index(block)]) {
      return false;
    }
    std::swap(outputs_[index(block)], scratch_);
    for (const BlockId next : isForward_ ? graph_[block].successors : graph_[block].predecessors) {
      isStale_[index(next)] = true;
    }
    return true;
  }

  void meetInput(BlockId block) {
    const std::vector<BlockId>& sources =
        isForward_ ? graph_[block].predecessors : graph_[block].successors;
    BitSet& input = inputs_[index(block)];
    input = BitSet(problem_.bits);
    for (const BlockId source : sources) {
      if (!order_.reaches(source)) {
        continue;
      }
      scratch_ = outputs_[index(source)];
      if (problem_.transferEdge) {
        problem_.transferEdge(isForward_ ? source : block, isForward_ ? block : source, scratch_);
      }
      input |= scratch_;
    }
  }

  const Graph& graph_;
  const BlockOrder& order_;
  const DataflowProblem& problem_;
  bool isForward_;
  std::vector<BitSet> inputs_;
  std::vector<BitSet> outputs_;
  std::vector<bool> isStale_;
  BitSet scratch_;
};

}  // namespace

DataflowSolution solve(const Graph& graph, const BlockOrder& order,
                       const DataflowProblem& problem) {
  return Solver(graph, order, problem).run();
}

}  // namespace tierup::hir

// Removes each `pop_frame` of a frame that no `call_vm` can have pushed, so that an inlined callee
// that only computes has no exit for it, and weighs on no later pass.
#include "hir/analysis/order.h"
#include "hir/edit.h"
#include "hir/frames/pushed_frames.h"
#include "hir/passes/passes.h"

namespace tierup::hir {

bool prunePops(Graph& graph, const Options& /*options*/) {
  if (!graph.vm->frames.popFrame) {
    return false;
  }
  const BlockOrder order(graph);
  const std::vector<PushedFrames> atStart = findPushedFrames(graph, order);
  bool changed = false;
  for (const BlockId block : order) {
    PushedFrames pushed = atStart[index(block)];
    for (const ValueId id : graph[block].instrs) {
      if (pushed.isNeedlessPop(graph, graph[id])) {
        remove(graph, id);
        changed = true;
      } else {
        pushed.pass(graph, graph[id]);
      }
    }
  }
  dropRemoved(graph);
  return changed;
}

}  // namespace tierup::hir

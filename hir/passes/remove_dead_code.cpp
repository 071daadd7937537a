// Removes the instructions whose results nothing needs, cycles of phis included.
//
// Guards, checked arithmetic, stores, volatile loads and allocations always stay.
#include <vector>

#include "hir/edit.h"
#include "hir/effects.h"
#include "hir/passes/passes.h"

namespace tierup::hir {

bool removeDeadCode(Graph& graph, const Options& /*options*/) {
  std::vector<uint8_t> isNeeded(graph.instrs.size());
  std::vector<ValueId> pending;
  const auto need = [&](ValueId id) {
    if (isNeeded[index(id)] == 0) {
      isNeeded[index(id)] = 1;
      pending.push_back(id);
    }
  };
  for (const Block& block : graph.blocks) {
    for (const ValueId id : block.instrs) {
      if (!effectsOf(graph, graph[id]).isRemovable) {
        need(id);
      }
    }
  }
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    forEachUse(graph[id], need);
  }
  return removeIf(graph, [&](ValueId id) { return isNeeded[index(id)] == 0; });
}

}  // namespace tierup::hir

// Drops values that are known to have no count from `retain`, `release` and `drop`, so that they
// weigh on no later pass.
#include "hir/edit.h"
#include "hir/effects.h"
#include "hir/passes/passes.h"

namespace tierup::hir {

bool pruneReferences(Graph& graph, const Options& /*options*/) {
  const std::optional<ReferenceCounts>& policy = graph.vm->referenceCounts;
  return policy && removeIf(graph, [&](ValueId id) {
           Instr& instr = graph[id];
           if (!changesCounts(instr)) {
             return false;
           }
           std::erase_if(instr.operands, [&](ValueId value) {
             return (graph[value].type & policy->typeSet()) == 0;
           });
           return instr.operands.empty();
         });
}

}  // namespace tierup::hir

// Drops values that are known to have no count from `retain`, `release` and `drop`, so that they
// weigh on no later pass.
#include "hir/edit.h"
#include "hir/passes/passes.h"

namespace tierup::hir {

bool pruneReferences(Graph& graph, const Options& /*options*/) {
  const std::optional<ReferenceCounts>& policy = graph.vm->referenceCounts;
  return policy && removeIf(graph, [&](ValueId id) {
           Instr& instr = graph[id];
           if (instr.opcode != Opcode::Retain && instr.opcode != Opcode::Release &&
               instr.opcode != Opcode::Drop) {
             return false;
           }
           std::erase_if(instr.operands, [&](ValueId value) {
             return (graph[value].type & policy->typeSet()) == 0;
           });
           return instr.operands.empty();
         });
}

}  // namespace tierup::hir

// Removes every `known`, which emits no code but keeps its projection alive.
//
// No pass that tracks memory may follow: it would take the parts that were named for fresh ones.
#include "hir/edit.h"
#include "hir/passes/passes.h"

namespace tierup::hir {

bool dropKnown(Graph& graph, const Options& /*options*/) {
  return removeIf(graph, [&](ValueId id) { return graph[id].opcode == Opcode::Known; });
}

}  // namespace tierup::hir

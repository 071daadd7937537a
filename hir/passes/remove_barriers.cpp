// Removes a write barrier if the stored value is not a reference, or if the object was allocated by
// this region and no `call_vm` can have run since.
#include <unordered_map>

#include "hir/analysis/dataflow.h"
#include "hir/edit.h"
#include "hir/effects.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

TypeSet referenceTypes(const Vm& vm) {
  TypeSet types = 0;
  for (size_t i = 0; i < vm.types.size(); ++i) {
    types |= vm.types[i].isReference ? TypeSet{1} << i : 0;
  }
  return types;
}

}  // namespace

bool removeBarriers(Graph& graph, const Options& /*options*/) {
  const TypeSet references = referenceTypes(*graph.vm);
  const auto isBarrier = [&](ValueId id) {
    return callsHelper(graph, graph[id], HelperRole::Barrier) && graph[id].rep == Rep::None;
  };
  // A bit for each allocation that still has a barrier.
  std::unordered_map<ValueId, size_t> bits;
  bool changed = removeIf(graph, [&](ValueId id) {
    if (!isBarrier(id)) {
      return false;
    }
    const Instr& value = graph[graph[id].operands[1]];
    if (value.rep == Rep::Value && (value.type & references) == 0) {
      return true;
    }
    if (const ValueId object = graph[id].operands[0]; graph[object].opcode == Opcode::Allocate) {
      bits.try_emplace(object, bits.size());
    }
    return false;
  });
  if (bits.empty()) {
    return changed;
  }

  const auto pass = [&](ValueId id, BitSet& young) {
    if (entersVm(graph[id])) {
      young = BitSet(bits.size());
    } else if (graph[id].opcode == Opcode::Allocate && bits.contains(id)) {
      young.insert(bits.at(id));
    }
  };
  const auto transfer = [&](BlockId block, BitSet& young) {
    for (const ValueId id : graph[block].instrs) {
      pass(id, young);
    }
  };
  const BlockOrder order(graph);
  DataflowSolution solution =
      solve(graph, order, {.meet = Meet::Intersection, .bits = bits.size(), .transfer = transfer});
  for (const BlockId block : order) {
    BitSet& young = solution.atStart[index(block)];
    for (const ValueId id : graph[block].instrs) {
      pass(id, young);
      const auto bit = isBarrier(id) ? bits.find(graph[id].operands[0]) : bits.end();
      if (bit != bits.end() && young.contains(bit->second)) {
        remove(graph, id);
        changed = true;
      }
    }
  }
  dropRemoved(graph);
  return changed;
}

}  // namespace tierup::hir
